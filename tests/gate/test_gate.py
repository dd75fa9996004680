import math
from dataclasses import replace
from itertools import pairwise

import av
import pytest

from filterd.core.errors import ConfigError
from filterd.gate import hold
from filterd.gate.gate import ALLOW, Gate
from filterd.gate.items import VIDEO, CoveredPicture, MediaPacket, Track
from filterd.gate.plan import LIVE_KEY_GAP_S, OutputFormat
from filterd.gate.settings import GateSettings
from filterd.ingest.address import Address
from filterd.ingest.source import Chunk, Source, read_pictures
from tests.support.engines import EXPLICIT_LABELS, NOON, engine, rewire
from tests.support.gating import broadcast, gated, marker_analyzer, score
from tests.support.numbered import SLATE, Clip, ffmpeg, listen, numbers, watch

SMALL = (160, 96)


def small(path, **fields):
    return Clip(size=SMALL, **fields).write(path)


def copied(seen, source):
    """The numbers of the frames that decode exactly as they do in the source."""
    digests = {picture.digest for picture in watch(source)}
    return [picture.number for picture in seen if picture.digest in digests]


@pytest.mark.parametrize("seed", range(1000, 1030))
def test_no_inserted_frame_gets_out_and_video_returns_within_two_seconds(seed, tmp_path):
    result = score(Clip.drawn(seed, size=SMALL), seed, tmp_path, marker_analyzer(lag_s=seed % 5 / 2))
    assert not result.leaked
    assert result.longest_wait_s <= 2
    assert numbers(result.seen) == sorted(set(numbers(result.seen)))
    assert all(0 < b.time_s - a.time_s < 0.35 for a, b in pairwise(result.seen))


@pytest.mark.parametrize(("seed", "label"), list(enumerate(EXPLICIT_LABELS, 1)))
def test_no_inserted_frame_gets_past_the_default_policy_when_faces_score_as_explicit(seed, label, tmp_path):
    analyzer = engine(
        detector={"model": rewire(tmp_path / "rewired.onnx", label), "person_check": False}
    ).analyzer("default")
    result = score(Clip.drawn(seed), seed, tmp_path, analyzer)
    assert numbers(result.seen)
    assert not result.leaked


@pytest.mark.parametrize("kind", ["h264", "hevc", "hevc-open"])
def test_copied_frames_are_the_sources_and_ffmpeg_plays_through_the_splices(kind, tmp_path):
    source = small(tmp_path / "in.mp4", kind=kind, inserts=(range(40, 70),), audio=("aac",))
    out = tmp_path / "out.ts"
    out.write_bytes(broadcast(gated(source, marker_analyzer())).read())
    seen = watch(out)
    assert copied(seen, source) == numbers(seen)
    assert {*range(36), *range(90, 180)} <= set(numbers(seen))
    assert ffmpeg("-i", out, "-f", "null", "-") == ""


@pytest.mark.parametrize("kind", ["h264", "hevc"])
def test_a_far_off_key_is_bridged_and_copying_resumes_there(kind, tmp_path):
    source = small(tmp_path / "in.ts", kind=kind, gop=140, b_frames=0, inserts=(range(70, 80),))
    seen = watch(broadcast(gated(source, marker_analyzer())))
    assert numbers(seen) == [*range(70), *range(80, 180)]
    assert copied(seen, source) == [*range(70), *range(140, 180)]


@pytest.mark.parametrize("fields", [{"gop": 1000}, {"kind": "h264-open"}, {"kind": "h264-refresh"}])
def test_a_viewer_can_always_join_soon(fields, tmp_path):
    items = list(gated(small(tmp_path / "in.ts", frames=300, **fields), marker_analyzer()))
    keys_s = [item.position_s for item in items if isinstance(item, MediaPacket) and item.key]
    assert max(b - a for a, b in pairwise([*keys_s, 10])) < LIVE_KEY_GAP_S + 0.2
    assert numbers(watch(broadcast(items))) == list(range(300))


@pytest.mark.parametrize("delay_s", [0, 1.5])
def test_nothing_leaves_before_it_is_judged_or_its_delay_is_over(delay_s, tmp_path):
    analyzer, left = marker_analyzer(lag_s=1), []
    with Source(Address.of(small(tmp_path / "in.ts", audio=("aac",)))) as source:
        gate = Gate(source, analyzer.judge, OutputFormat(), delay_s)
        for chunk in source.chunks():
            for picture in chunk.pictures:
                if picture.position_s < 3:
                    analyzer.feed(picture, NOON)
            for item in gate.feed(chunk):
                if isinstance(item, MediaPacket):
                    assert item.position_s < min(analyzer.judge.judged_until, source.end_s - delay_s)
                    left.append(item.position_s)
        assert max(left) == pytest.approx(2, abs=0.15)
        rest = gate.finish()
    assert all(
        item.position_s < analyzer.judge.judged_until for item in rest if isinstance(item, MediaPacket)
    )
    assert {item.reason for item in rest if isinstance(item, CoveredPicture)} == {"unjudged"}


def test_a_packet_whose_picture_nobody_saw_does_not_leave(tmp_path):
    def blind(chunks):
        for chunk in chunks:
            yield replace(chunk, pictures=tuple(p for p in chunk.pictures if round(p.position_s * 30) != 40))

    source = small(tmp_path / "in.ts", inserts=(range(40, 41),))
    shown = numbers(watch(broadcast(gated(source, marker_analyzer(), tamper=blind))))
    assert 40 not in shown
    assert set(range(60, 180)) <= set(shown)


def test_frames_that_share_a_timestamp_are_not_copied(tmp_path):
    source = small(tmp_path / "in.ts", b_frames=0, inserts=(range(41, 42),))
    ffmpeg(
        "-i",
        source,
        "-c",
        "copy",
        "-bsf:v",
        r"setts=ts=if(eq(N\,41)\,PREV_INPTS\,PTS)",
        tmp_path / "twin.mkv",
    )
    shown = numbers(watch(broadcast(gated(tmp_path / "twin.mkv", marker_analyzer()))))
    assert 41 not in shown
    assert len(shown) > 170


def test_a_viewer_who_joins_between_keys_gets_slate_and_then_the_programme(tmp_path):
    source = small(tmp_path / "in.ts", inserts=(range(30, 50),))
    late = lambda chunks: (chunk for index, chunk in enumerate(chunks) if index > 40)  # noqa: E731
    seen = watch(broadcast(gated(source, marker_analyzer(), tamper=late)))
    assert seen[0].number is SLATE
    assert numbers(seen) == list(range(60, 180))


def test_time_and_sound_run_on_across_a_reconnect_at_another_size(tmp_path):
    first = Clip(90, (range(80, 90),), size=SMALL, audio=("aac",))
    second = Clip(90, (range(5),), size=(320, 180), audio=("mp2",), first=1000)
    items = [*gated(first.write(tmp_path / "a.ts"), marker_analyzer()), 1.0]
    items += gated(second.write(tmp_path / "b.ts"), marker_analyzer(), start_s=500)
    out = tmp_path / "out.ts"
    out.write_bytes(broadcast(items).read())
    seen = watch(out)
    assert not set(numbers(seen)) & (first.inserted | second.inserted)
    assert {picture.size for picture in seen if picture.number == 1089} == {(320, 180)}
    assert all(0 < b.time_s - a.time_s < 0.11 for a, b in pairwise(seen))
    assert all(0.01 < b - a < 0.045 for (a, _), (b, _) in pairwise(listen(out)))


@pytest.mark.parametrize("kind", ["h264", "mpeg2"])
def test_a_change_of_resolution_within_a_connection(kind, tmp_path):
    clips = Clip(60, (range(55, 60),), kind, size=SMALL), Clip(90, (range(3),), kind, first=60)
    parts = [clip.write(tmp_path / f"{clip.first}.ts").read_bytes() for clip in clips]
    (tmp_path / "in.ts").write_bytes(b"".join(parts))
    seen = watch(broadcast(gated(tmp_path / "in.ts", marker_analyzer())))
    assert not set(numbers(seen)) & set(range(55, 63))
    assert {picture.size for picture in seen if picture.number in (10, 140)} == {SMALL, (320, 180)}


def test_every_language_falls_silent_with_the_picture_and_returns_in_step(tmp_path):
    source = small(tmp_path / "in.mkv", b_frames=0, inserts=(range(45, 90),), audio=("aac", "ac3", "mp2"))
    out = tmp_path / "out.ts"
    out.write_bytes(broadcast(gated(source, marker_analyzer())).read())
    with av.open(out) as container:
        assert [track.language for track in container.streams.audio] == ["eng", "deu", "fra"]
    start_s = watch(out)[0].time_s
    for track in range(3):
        heard = [(time_s - start_s, loud) for time_s, loud in listen(out, track)]
        assert not any(loud for time_s, loud in heard if 1.53 < time_s < 2.97)
        assert all(loud for time_s, loud in heard if 0.06 < time_s < 1.45 or 3.06 < time_s < 5.9)
        assert all(0.01 < b - a < 0.045 for (a, _), (b, _) in pairwise(heard))


def test_pictures_without_packets_are_encoded_upright_and_no_taller_than_asked(tmp_path):
    analyzer = marker_analyzer()
    gate, items = Gate(None, analyzer.judge, OutputFormat(max_height=90)), []
    for picture in read_pictures(Clip(60, (range(20, 25),)).write(tmp_path / "in.mp4")):
        analyzer.feed(picture, NOON)
        items += gate.feed(Chunk(None, picture.position_s, (picture,)))
    analyzer.finish()
    seen = watch(broadcast([*items, *gate.finish()]))
    assert numbers(seen) == [*range(20), *range(25, 60)]
    assert {picture.size for picture in seen} == {(160, 90)}


def test_an_output_for_webrtc_has_no_b_frames(tmp_path):
    items = gated(small(tmp_path / "in.ts", frames=40), marker_analyzer(), OutputFormat(b_frames=False))
    positions_s = [item.position_s for item in items if isinstance(item, MediaPacket)]
    assert len(positions_s) == 40
    assert positions_s == sorted(positions_s)


@pytest.mark.parametrize(("mode", "covered"), [("react", range(40, 60)), ("monitor", ())])
def test_the_other_modes_add_no_delay(mode, covered, tmp_path):
    analyzer = marker_analyzer(lag_s=100)
    with Source(Address.of(small(tmp_path / "in.ts", b_frames=0, inserts=(range(40, 50),)))) as source:
        gate = Gate(source, analyzer.judge, OutputFormat(), mode=mode)
        for chunk in source.chunks():
            for picture in chunk.pictures:
                analyzer.feed(picture, NOON)
            items = gate.feed(chunk)
            for picture in chunk.pictures:
                assert items[-1].position_s == picture.position_s
                assert isinstance(items[-1], CoveredPicture) == (round(picture.position_s * 30) in covered)


def test_an_override_replaces_the_verdict_while_it_is_set(tmp_path):
    analyzer, items = marker_analyzer(lag_s=0.01), []
    with Source(Address.of(small(tmp_path / "in.ts", b_frames=0, inserts=(range(90),)))) as source:
        gate = Gate(source, analyzer.judge, OutputFormat())
        for index, chunk in enumerate(source.chunks()):
            gate.override = ALLOW if 30 < index <= 60 else "bedtime" if index > 120 else None
            for picture in chunk.pictures:
                analyzer.feed(picture, NOON)
            items += gate.feed(chunk)
    assert numbers(watch(broadcast(items))) == [*range(30, 60), *range(90, 120)]
    assert items[-1].reason == "bedtime"


@pytest.mark.parametrize("kind", ["h264", "mpeg2"])
def test_a_judge_that_is_stuck_costs_bounded_memory_and_lets_nothing_out(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(hold, "MAX_HELD", 50)
    with Source(Address.of(small(tmp_path / "in.ts", kind=kind))) as source:
        gate = Gate(source, marker_analyzer(lag_s=math.inf).judge, OutputFormat())
        items = [item for chunk in source.chunks() for item in gate.feed(chunk)]
    assert sum(isinstance(item, CoveredPicture) for item in items) >= 180 - 50
    assert not any(isinstance(item, MediaPacket) and item.track == VIDEO for item in items)


def test_judged_pictures_leave_early_rather_than_fill_the_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(hold, "MAX_LIVE_PIXEL_BYTES", 40 * 160 * 96 * 3 // 2)
    analyzer, left = marker_analyzer(lag_s=0.2), 0
    with Source(Address.of(small(tmp_path / "in.ts", kind="mpeg2"))) as source:
        gate = Gate(source, analyzer.judge, OutputFormat(), delay_s=15)
        for chunk in source.chunks():
            for picture in chunk.pictures:
                analyzer.feed(picture, NOON)
            left += sum(isinstance(item, MediaPacket) for item in gate.feed(chunk))
    assert left >= 180 - 40


def test_a_delay_shorter_than_the_policy_needs_is_refused():
    assert GateSettings().delay_for(2) == 2
    assert GateSettings(delay_s=4).delay_for(2) == 4
    assert GateSettings(mode="react").delay_for(2) == 0
    with pytest.raises(ConfigError, match="needs 2 s"):
        GateSettings(delay_s=0).delay_for(2)


def test_a_dvb_subtitle_passes_and_is_erased_when_the_slate_comes(tmp_path):
    def page(version):
        """ETSI EN 300 743: page 5 shows one filled region."""
        segments = {
            0x10: [30, version << 4 | 8, 0, 0, 0, 0, 0, 0],
            0x11: [0, 8, 0, 8, 0, 8, 0x48, 0, 1, 0x14],
            0x80: [],
        }
        return b"".join(bytes([15, kind, 0, 5, 0, len(body), *body]) for kind, body in segments.items())

    track = Track("subtitle", "dvb_subtitle", "deu", extradata=b"\0\5\0\5\x10")
    faces = list(
        gated(small(tmp_path / "faces.ts", inserts=(range(30, 60),)), marker_analyzer(), mode="monitor")
    )
    for index, frame in enumerate((80, 45, 15)):
        faces.insert(frame, MediaPacket(1, frame / 30, 0, page(2 - index)))
    (tmp_path / "in.ts").write_bytes(broadcast([replace(faces[0], tracks=(track,)), *faces[1:]]).read())
    with av.open(broadcast(gated(tmp_path / "in.ts", marker_analyzer()))) as out:
        (subtitles,) = out.streams.subtitles
        assert (subtitles.language, subtitles.codec_context.extradata[:5]) == ("deu", track.extradata)
        packets = [packet for packet in out.demux(subtitles) if packet.size]
        times_s = [float(packet.pts * packet.time_base) - 10 for packet in packets]
        pages = [subtitles.codec_context.decode2(packet) for packet in packets]
    assert times_s == pytest.approx([0.5, 1, 2.67], abs=0.11)
    assert [len(page.rects) for page in pages[1:2]] == [0]
    assert [len(packet.split(b"\x0f\x11")) - 1 for packet in map(bytes, packets)] == [1, 0, 1]
