import threading
import time
from fractions import Fraction
from functools import partial

import av
import numpy as np

from filterd.config import StreamSettings
from filterd.core.events import Status
from filterd.delivery.channel import Viewing
from filterd.ingest.address import Address
from filterd.ingest.source import Source, read_pictures
from filterd.ingest.webrtc.session import FrameChunker, ReceivedFrame
from filterd.state.usage import SHED_STREAM
from filterd.worker.inbox import Arrival
from filterd.worker.messages import GateControl, GateOutput, StartStream
from filterd.worker.stream_loop import StreamLoop
from tests.support.engines import faces_engine
from tests.support.gating import broadcast
from tests.support.numbered import SLATE, Clip, listen, numbers, watch


def relayed(arrivals, policy="faces"):
    """What a viewer gets of a worker's stream. `arrivals` is given the stream, and may overload it."""
    replies = []
    start, watched = StartStream(0, StreamSettings(url="whip:"), 0), GateControl(Viewing(0))
    stream = StreamLoop(start, faces_engine().analyzer(policy), replies.append, lambda: watched)
    loop = threading.Thread(target=stream.run)
    loop.start()
    for arrival in arrivals(stream):
        stream.inbox.put(arrival)
        stream.inbox.settle(None)
    stream.inbox.settle(Status("ended"))
    stream.stopping = True
    loop.join()
    return broadcast(
        item for reply in replies if isinstance(reply, GateOutput) for item in reply.items
    ).read()


def test_what_is_shed_under_overload_reaches_no_viewer(tmp_path):
    clip = Clip(210, (range(48, 52), range(80, 125)), kind="hevc-open")

    def arrivals(stream):
        for index, packet in enumerate(source.packets()):
            stream.shed = SHED_STREAM if 50 <= index < 100 else 2
            yield Arrival(
                source, packet, 0, time.monotonic() + 0.002, True, bool(packet and packet.packet.is_keyframe)
            )

    with Source(Address.of(clip.write(tmp_path / "in.ts"))) as source:
        (tmp_path / "out.ts").write_bytes(relayed(arrivals))
    shown = set(numbers(watch(tmp_path / "out.ts")))
    assert not shown & {*clip.inserted, *range(55, 100)}
    assert {0, 200} <= shown


def test_a_webrtc_source_is_heard_only_while_it_is_shown(tmp_path):
    clip, frames = Clip(150, (range(60, 90),)), FrameChunker(float)

    def arrivals(_):
        for index, picture in enumerate(read_pictures(clip.write(tmp_path / "in.ts"))):
            yield Arrival(
                frames,
                ReceivedFrame(picture.frame, picture.position_s, False),
                0,
                time.monotonic(),
                True,
                True,
            )
            sound = av.AudioFrame.from_ndarray(
                np.int16([9000 * np.sin(np.arange(3200) / 32 * np.pi)]), "s16", "stereo"
            )
            sound.sample_rate, sound.pts, sound.time_base = 48000, 1600 * index, Fraction(1, 48000)
            yield Arrival(frames, sound, 0, time.monotonic(), False, False)

    (tmp_path / "out.ts").write_bytes(relayed(arrivals))
    assert not set(numbers(watch(tmp_path / "out.ts"))) & clip.inserted
    loud_s = [time_s - 10 for time_s, loud in listen(tmp_path / "out.ts") if loud]
    assert min(loud_s) < 1
    assert max(loud_s) > 4
    assert not any(2.03 < time_s < 3 for time_s in loud_s)


def with_policy_changes(tmp_path, clip, first, changes):
    """The number of each frame that a viewer gets. `changes` has the policy that comes with some packets."""

    def arrivals(stream):
        for index, packet in enumerate(source.packets()):
            if index in changes:
                stream.next_policy.append(partial(faces_engine().policy, changes[index]))
            yield Arrival(
                source, packet, 0, time.monotonic(), True, bool(packet and packet.packet.is_keyframe)
            )

    with Source(Address.of(clip.write(tmp_path / "in.ts"))) as source:
        (tmp_path / "out.ts").write_bytes(relayed(arrivals, first))
    return [picture.number for picture in watch(tmp_path / "out.ts")]


def test_a_viewer_misses_no_frame_when_the_policy_changes(tmp_path):
    changes = {100: "strict", 130: "faces", 300: "default"}
    assert with_policy_changes(tmp_path, Clip(390), "default", changes) == list(range(390))


def test_a_stricter_policy_covers_what_it_forbids_although_that_was_held_already(tmp_path):
    shown = with_policy_changes(tmp_path, Clip(240, (range(240),)), "default", {150: "faces"})
    assert shown[:80] == list(range(80))
    assert set(shown[95:]) == {SLATE}
