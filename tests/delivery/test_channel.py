import asyncio
import io
from itertools import pairwise

import pytest

from filterd.delivery import channel as channels
from filterd.delivery.channel import MAX_BEHIND_S, UNKNOWN_LAYOUT, Channel, OutputBatch, ViewerQueue
from filterd.gate.hls import TARGET_S
from filterd.state.streams import ForcedVerdict
from tests.support.gating import gated, marker_analyzer
from tests.support.numbered import SLATE, Clip, numbers, watch


async def test_a_viewer_who_falls_behind_is_ended():
    queue = ViewerQueue([])
    queue.put(OutputBatch(UNKNOWN_LAYOUT, [], b"first", 0))
    queue.put(OutputBatch(UNKNOWN_LAYOUT, [], b"second", 1))
    assert (await queue.take()).data == b"first"
    queue.put(OutputBatch(UNKNOWN_LAYOUT, [], b"third", MAX_BEHIND_S + 2))
    assert (await queue.take(), queue.overrun) == (None, True)


async def test_an_idle_channel_shows_slate_takes_up_the_programme_and_closes(tmp_path, monkeypatch):
    monkeypatch.setattr(channels, "LINGER_S", 0)
    items = list(
        gated(Clip(60, size=(160, 96), audio=("aac", "aac")).write(tmp_path / "in.ts"), marker_analyzer())
    )
    hevc = list(
        gated(Clip(9, kind="hevc", size=(160, 96), first=500).write(tmp_path / "in.ts"), marker_analyzer())
    )
    channel = Channel(lambda: None, lambda: ("offline", "unjudged"), UNKNOWN_LAYOUT)
    with channel.subscribe() as queue:
        running = asyncio.create_task(channel.run())
        await channel.started.wait()
        assert sum(segment.duration_s for segment in channel.segmenter.segments) >= 3 * TARGET_S
        first = channel.viewing
        channel.deliver(first.number, hevc)
        data = b""
        while channel.viewing == first:
            data += (await queue.take()).data
        assert channel.viewing.codec == "h264"
        channel.deliver(first.number, items)
        channel.deliver(channel.viewing.number, items[:40])
        channel.deliver(channel.viewing.number, items[40:])
        while (seen := watch(io.BytesIO(data)))[-1].number is not SLATE or not numbers(seen):
            data += (await queue.take()).data
    await running
    assert seen[0].number is SLATE
    assert numbers(seen) == list(range(60))
    assert all(0 < b.time_s - a.time_s < 0.04 for a, b in pairwise(seen))


@pytest.mark.parametrize(
    ("before", "after"),
    [(None, ("block", "override")), (None, ("block", "latched")), (("allow", "override"), None)],
)
async def test_a_block_takes_back_what_is_kept_for_new_viewers(tmp_path, before, after):
    items = list(
        gated(Clip(200, size=(160, 96), audio=("aac",)).write(tmp_path / "in.ts"), marker_analyzer())
    )
    channel = Channel(lambda: None, lambda: ("offline", "unjudged"), items[0])

    async def kept():
        segments = [await channel.segment(str(each.number)) for each in channel.segmenter.segments.copy()]
        return watch(io.BytesIO(b"".join([*segments, *channel.segmenter.since_key])))

    channel.force(before and ForcedVerdict(*before))
    running = asyncio.create_task(channel.run())
    await channel.started.wait()
    with channel.subscribe() as queue:
        channel.deliver(channel.viewing.number, items[:300])
        await queue.take()
        shown = await kept()
        channel.force(after and ForcedVerdict(*after))
        withdrawn = await kept()
        if after:
            channel.deliver(channel.viewing.number, items[300:])  # these were on their way
        await queue.take()
    assert len(numbers(shown)) > 100
    assert numbers(withdrawn) == numbers(await kept()) == []
    assert [each.time_s for each in withdrawn] == pytest.approx(
        [each.time_s for each in shown[: len(withdrawn)]], abs=0.1
    )
    running.cancel()
