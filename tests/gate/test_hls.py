import io
import re
from itertools import pairwise

import pytest

from filterd.gate.hls import KEPT_S, Segmenter
from filterd.gate.items import TrackLayout, VideoFormat
from filterd.gate.mux import TransportSlice, TransportStream
from filterd.gate.playout import Playout
from filterd.gate.sound_encoder import STEREO
from tests.support.gating import gated, marker_analyzer
from tests.support.numbered import SLATE, Clip, listen, numbers, watch


def test_each_segment_of_a_slate_plays_alone():
    playout = Playout(TrackLayout(VideoFormat(), (STEREO,)), live=True, start_s=10)
    stream, segmenter = TransportStream(playout.layout), Segmenter()
    for piece in stream.mux(playout.idle("unjudged", 3.9)):
        segmenter.add(piece, playout.layout)
    assert [segment.duration_s for segment in segmenter.segments] == pytest.approx([1, 1, 1])
    for segment in segmenter.segments:
        seen = watch(io.BytesIO(segment.data))
        assert [picture.number for picture in seen] == [SLATE] * 30
        assert seen[0].time_s == pytest.approx(10 + segment.number)
        assert {bool(loud) for _, loud in listen(io.BytesIO(segment.data))} == {False}
    assert watch(io.BytesIO(b"".join(segmenter.since_key)))[0].time_s == pytest.approx(13.5)


def test_the_playlist_slides_and_marks_a_change_of_tracks():
    segmenter = Segmenter(first_number=7)
    for second in range(0, 101, 2):
        if second in (50, 96):
            segmenter.new_tracks()
        segmenter.add(TransportSlice(b"key", second, key=True), TrackLayout(VideoFormat(), ()))
        segmenter.add(TransportSlice(b"more"), TrackLayout(VideoFormat(), ()))
    playlist = segmenter.playlist("?token=t")
    assert re.findall(r"(\d+)\.ts\?token=t", playlist) == [str(number) for number in range(50, 57)]
    assert "TARGETDURATION:2\n#EXT-X-MEDIA-SEQUENCE:50\n#EXT-X-DISCONTINUITY-SEQUENCE:1\n" in playlist
    assert "#EXT-X-DISCONTINUITY\n#EXTINF:2.000,\n55.ts" in playlist
    assert len(segmenter.segments) == KEPT_S / 2


@pytest.mark.parametrize(("gop", "fps"), [(15, 30), (60, 30), (145, 30), (4, 1), (400, 25)])
def test_no_segment_is_longer_than_a_target_that_never_changes(tmp_path, gop, fps):
    clip = Clip(12 * fps, gop=gop, fps=fps, b_frames=3, size=(160, 96))
    layout, *items = gated(clip.write(tmp_path / "in.mkv"), marker_analyzer())
    playout, stream, segmenter = Playout(layout, live=True, start_s=10), TransportStream(layout), Segmenter()
    targets = set()
    for piece in stream.mux(
        [*playout.idle("unjudged", 2), *playout.play(items), *playout.idle("unjudged", 4)]
    ):
        segmenter.add(piece, layout)
        targets |= {*re.findall(r"TARGETDURATION:(\d+)", segmenter.playlist())}
    segments = segmenter.segments
    assert targets == {"2"}
    assert max(round(segment.duration_s) for segment in segments) <= 2
    assert all(a.start_s + a.duration_s == pytest.approx(b.start_s) for a, b in pairwise(segments))
    assert all(b"G\x40\x00" in (segment.data[:3], segment.data[188:191]) for segment in segments)
    joined = io.BytesIO(b"".join(segment.data for segment in segments))
    assert numbers(watch(joined)) == list(range(clip.frames))
