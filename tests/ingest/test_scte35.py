import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from filterd.core.cues import UNSTATED_S, BreakCue
from filterd.ingest.address import Address
from filterd.ingest.hls.playlist import read_playlist
from filterd.ingest.scte35 import read_cues
from filterd.ingest.source import Source
from tests.support.footage import with_faces, write_video
from tests.support.numbered import ffmpeg
from tests.support.scte35 import splice_insert, time_signal, with_checksum, with_sections

WRAP_S = 2**33 / 90_000


def cues_in(path):
    with Source(Address.of(path)) as source:
        return [(round(c.position_s, 2), c.duration_s) for chunk in source.chunks() for c in chunk.cues]


@pytest.mark.parametrize(
    ("section", "clock_s", "cues"),
    [
        (splice_insert(104, duration_s=30), 100, [BreakCue(30, 14)]),
        (splice_insert(None), 100, [BreakCue(UNSTATED_S, 10)]),
        (splice_insert(104, leaves=False), 100, [BreakCue(0, 14)]),
        (splice_insert(54, duration_s=30, adjustment_s=50), 100, [BreakCue(30, 14)]),
        (splice_insert(WRAP_S + 2, duration_s=30), WRAP_S - 2, [BreakCue(30, 14)]),
        (splice_insert(5000, duration_s=30), 100, [BreakCue(30, 10)]),
        (time_signal(104, 0x34, 90), 100, [BreakCue(90, 14, 0x34)]),
        (time_signal(104, 0x35), 100, [BreakCue(0, 14, 0x34)]),
        (time_signal(104, 0x10, 1800), 100, []),  # a programme begins
        (splice_insert(104)[:-1] + b"?", 100, []),
    ],
)
def test_sections_give_their_cues(section, clock_s, cues):
    found = read_cues(section, clock_s, 10.0)
    assert [BreakCue(cue.duration_s, round(cue.position_s, 3), cue.series) for cue in found] == cues


@given(
    st.sampled_from([splice_insert(4, duration_s=30), time_signal(4, 0x22, 9)]),
    st.integers(3, 35),
    st.binary(max_size=4),
)
@settings(derandomize=True)
def test_a_senseless_section_with_a_valid_checksum_does_no_harm(section, place, noise):
    body = (section[:place] + noise + section[place + len(noise) :])[: len(section) - 4]
    assert all(
        cue.duration_s >= 0 and abs(cue.position_s) < 60 for cue in read_cues(with_checksum(body), 0, 0)
    )


def test_a_transport_streams_cues_come_at_their_times(tmp_path):
    path = write_video(tmp_path / "tv.ts", with_faces(6, [], fps=10), fps=10)
    with Source(Address.of(path)) as source:
        list(source.chunks())
    sections = {
        10: splice_insert(source.origin_s + 3, duration_s=2),
        30: time_signal(source.origin_s + 5, 0x23),
    }
    path.write_bytes(with_sections(path.read_bytes(), sections))
    assert cues_in(path) == [(3, 2), (5, 0)]


@pytest.mark.parametrize("packaging", ["mpegts", "fmp4"])
def test_a_playlists_cues_come_with_their_segments(packaging, tmp_path):
    video, playlist = (
        write_video(tmp_path / "tv.mp4", with_faces(6, [], fps=10), fps=10),
        tmp_path / "tv.m3u8",
    )
    options = f"-c copy -hls_time 1 -hls_playlist_type vod -hls_segment_type {packaging}".split()
    ffmpeg("-i", video, *options, playlist)
    head, *segments = playlist.read_text().split("#EXTINF")
    segments[1] += "#EXT-X-CUE-OUT:30\n"
    segments[3] += "#EXT-X-DISCONTINUITY\n#EXT-X-CUE-IN\n"
    playlist.write_text("#EXTINF".join([head, *segments]))
    assert cues_in(playlist) == [(2, 30), (4, 0)]


@pytest.mark.parametrize(
    ("tag", "left_s"),
    [
        ("OUT", UNSTATED_S),
        ("OUT:DURATION=30.5", 30.5),
        ('OUT:"30"', 30),
        ("OUT-CONT:8/30", 22),
        ("OUT-CONT:ElapsedTime=8.0,Duration=30,SCTE35=/DA9/12=", 22),
    ],
)
def test_the_usual_spellings_of_a_cue_are_read(tag, left_s):
    text = f"#EXTM3U\n#EXT-X-CUE-{tag}\n#EXTINF:4,\na.ts\n#EXTINF:4,\nb.ts\n"
    segments = read_playlist("http://127.0.0.1/tv.m3u8", text.encode()).segments
    assert [segment.cue for segment in segments] == [BreakCue(left_s), None]
