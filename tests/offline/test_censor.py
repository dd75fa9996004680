import av
import pytest

from filterd.core.errors import FilterdError, SourceError
from filterd.ingest.address import Address
from filterd.ingest.source import Source, read_pictures
from filterd.offline.censor import censor
from tests.support.broadcasts import Piece, tones
from tests.support.gating import marker_analyzer
from tests.support.numbered import Clip, ffmpeg, listen, numbers, watch

CUES = """1
00:00:00,200 --> 00:00:01,500
<i>cut short</i>

2
00:00:01,600 --> 00:00:01,900
hidden

3
00:00:02,200 --> 00:00:02,800
später
"""


def run(source, out, judge=None):
    with Source(Address.of(source)) as opened:
        return censor(opened, judge or marker_analyzer(), out)


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """Three seconds, of which the second is blocked, in two languages and with subtitles."""
    folder = tmp_path_factory.mktemp("film")
    plain = Clip(90, (range(30, 60),), size=(160, 96), audio=("ac3", "aac")).write(folder / "plain.mp4")
    (folder / "cues.srt").write_text(CUES, encoding="utf-8")
    inputs = ["-i", plain, "-i", folder / "cues.srt", "-map", 0, "-map", 1]
    ffmpeg(*inputs, "-c", "copy", "-c:s", "mov_text", folder / "film.mp4")
    return folder / "film.mp4"


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".webm", ".ts"])
def test_the_timeline_is_kept_and_sound_and_subtitles_follow_the_picture(suffix, film, tmp_path):
    out = tmp_path / f"out{suffix}"
    report = run(film, out)
    with av.open(out) as container:
        times_s = [frame.time for frame in container.decode(video=0)]
    assert [time_s - times_s[0] for time_s in times_s] == pytest.approx(
        [n / 30 for n in range(90)], abs=0.001
    )
    assert numbers(watch(out)) == [*range(30), *range(60, 90)]
    assert [(round(c.start_s, 2), round(c.end_s, 2), c.reason) for c in report.covered] == [(1, 2, "marker")]
    assert ffmpeg("-i", out, "-map", "0:v", "-map", "0:a", "-f", "null", "-") == ""
    for track in range(2):
        heard = [(time_s - times_s[0], loud) for time_s, loud in listen(out, track)]
        assert not any(loud for time_s, loud in heard if 1.04 < time_s < 1.96)
        assert all(loud for time_s, loud in heard if 0.08 < time_s < 0.93 or 2.08 < time_s < 2.9)
    if suffix == ".ts":
        assert report.left_out == ["subtitle track 3 (mov_text), which the output cannot carry"]
        return
    ffmpeg("-i", out, "-copyts", tmp_path / "cues.srt")
    cues = (tmp_path / "cues.srt").read_text(encoding="utf-8")
    assert "00:00:00,200 --> 00:00:01,000" in cues
    assert "cut short" in cues
    assert "hidden" not in cues
    assert "später" in cues


def test_frames_hidden_by_an_edit_list_do_not_leave(tmp_path):
    whole = Clip(120, (range(20),), gop=60, size=(160, 96)).write(tmp_path / "whole.mp4")
    ffmpeg("-ss", 1, "-i", whole, "-c", "copy", tmp_path / "trimmed.mp4")
    assert 0 in numbers(watch(tmp_path / "trimmed.mp4"))
    run(tmp_path / "trimmed.mp4", tmp_path / "out.ts")
    assert numbers(watch(tmp_path / "out.ts")) == list(range(30, 120))


def test_a_second_video_track_and_cover_art_do_not_leave(tmp_path):
    main = Clip(30).write(tmp_path / "main.mp4")
    other = Clip(30, (range(30),), size=(160, 96), first=500).write(tmp_path / "other.mp4")
    ffmpeg("-i", other, "-frames:v", 1, "-update", 1, tmp_path / "cover.png")
    inputs = ["-i", main, "-i", other, "-i", tmp_path / "cover.png", "-map", 0, "-map", 1, "-map", 2]
    ffmpeg(*inputs, "-c", "copy", "-disposition:1", 0, "-disposition:2", "attached_pic", tmp_path / "in.mp4")
    run(tmp_path / "in.mp4", tmp_path / "out.mp4")
    assert numbers(watch(tmp_path / "out.mp4")) == list(range(30))


def test_b_frames_without_presentation_times_lose_nothing(tmp_path):
    run(Clip(90, (range(40, 45),), size=(160, 96)).write(tmp_path / "in.avi"), tmp_path / "out.mp4")
    shown = numbers(watch(tmp_path / "out.mp4"))
    assert shown == sorted(shown)
    assert not set(shown) & set(range(40, 45))
    assert {*range(40), *range(62, 90)} <= set(shown)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_rotated_video_comes_out_upright(degrees, tmp_path):
    plain = Clip(5).write(tmp_path / "plain.mp4")
    with av.open(plain) as source, av.open(tmp_path / "in.mp4", "w") as rotated:
        video = rotated.add_stream_from_template(source.streams.video[0])
        video.set_display_rotation(degrees)
        for packet in source.demux():
            packet.stream = video
            rotated.mux([packet] if packet.size else [])

    run(tmp_path / "in.mp4", tmp_path / "out.mp4", marker_analyzer(block=()))
    before, after = (list(read_pictures(tmp_path / name))[0] for name in ("in.mp4", "out.mp4"))  # noqa: RUF015
    assert (before.turns, after.turns) == (degrees // 90, 0)
    assert after.aspect == pytest.approx(before.aspect)
    assert abs(before.rgb(32, 32).astype(int) - after.rgb(32, 32)).mean() < 4


def test_a_failure_leaves_what_was_there(film, tmp_path):
    def finish():
        raise SourceError("broken")

    failing = marker_analyzer()
    failing.finish = finish
    out = tmp_path / "out.mp4"
    out.write_text("before")
    with pytest.raises(SourceError):
        run(film, out, failing)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["before"]
    with pytest.raises(FilterdError, match="cannot be written: No such file"):
        run(film, tmp_path / "missing" / "out.mp4")


@pytest.mark.parametrize(
    ("codec", "layout", "suffix", "written"),
    [
        *((codec, "5.1(side)", ".mkv", codec) for codec in ("dts", "eac3", "flac", "pcm_s24le")),
        *(("aac", "5.1(side)", suffix, "aac") for suffix in (".mp4", ".mkv", ".ts")),
        *((codec, "7.1", ".mp4", codec) for codec in ("aac", "flac")),
        ("dts", "stereo", ".mp4", "dts"),
        ("dts", "5.1(side)", ".ts", "dts"),
        ("alac", "stereo", ".mov", "alac"),
        ("pcm_s16le", "stereo", ".mov", "pcm_s16le"),
        ("libopus", "5.1", ".mp4", "opus"),
        ("libopus", "stereo", ".ts", "opus"),
        ("libopus", "stereo", ".webm", "opus"),
        ("libvorbis", "stereo", ".webm", "vorbis"),
        ("libmp3lame", "mono", ".mp4", "mp3"),
        ("wavpack", "5.1(side)", ".mkv", "flac"),
        ("flac", "7.1", ".ts", "aac"),
        ("flac", "7.1", ".webm", "opus"),
    ],
)
def test_sound_keeps_its_channels_and_its_codec_or_is_named(codec, layout, suffix, written, tmp_path):
    piece = Piece(Clip(30, (range(10, 20),), gop=10, fps=10, size=(160, 96)), ((codec, layout, "eng", 400),))
    report = run(source := piece.write(tmp_path / "in.mkv"), out := tmp_path / f"out{suffix}")
    assert ffmpeg("-v", "error", "-i", out, "-f", "null", "-") == ""
    with av.open(source) as before, av.open(out) as after:
        assert after.streams.audio[0].codec_context.codec.canonical_name == written
        theirs = {bytes(packet) for packet in before.demux(audio=0)}
        copied = sum(bytes(packet) in theirs for packet in after.demux(audio=0)) > 10
    assert copied != any(note.startswith("audio track 1") for note in report.converted)
    assert copied == (written in codec and (codec, layout) != ("aac", "5.1(side)"))
    start_s, heard = watch(out, hidden=False)[0].time_s, tones(out)
    assert {tone.channels for tone in heard} == {av.AudioLayout(layout).nb_channels}
    assert sum(tone.duration_s for tone in heard) == pytest.approx(2, abs=0.3)
    assert not [tone for tone in heard if 1.05 < tone.time_s - start_s < 1.85]
    assert sum(frame_s for frame_s in durations(out)) == pytest.approx(3, abs=0.25)


def durations(path):
    with av.open(path) as container:
        return [frame.samples / frame.sample_rate for frame in container.decode(audio=0)]


@pytest.mark.parametrize("suffix", [".mkv", ".mp4", ".ts"])
def test_chapters_fonts_titles_and_names_are_kept_or_named(suffix, film, tmp_path):
    chapter = "[CHAPTER]\nTIMEBASE=1/1000\nSTART={}\nEND={}\ntitle={}\n".format
    (tmp_path / "tags").write_text(
        ";FFMETADATA1\ntitle=Été\n" + chapter(0, 1500, "One") + chapter(1500, 3000, "Two"), "utf-8"
    )
    (tmp_path / "a.ttf").write_bytes(font := b"\0\1\0\0 glyphs")
    (tmp_path / "b.ttf").write_bytes(b"\x89PNG under another name")
    fonts = [
        "-attach",
        tmp_path / "a.ttf",
        "-attach",
        tmp_path / "b.ttf",
        "-metadata:s:t",
        "mimetype=font/ttf",
    ]
    names = [
        "-metadata:s:a:1",
        "title=Commentary",
        "-metadata:s:a:0",
        "language=fr",
        "-metadata:s:v",
        "title=Main",
    ]
    tags = ["-i", tmp_path / "tags", "-map_metadata", 1, "-map_chapters", 1]
    ffmpeg("-i", film, *tags, "-map", "0:v", "-map", "0:a", "-c", "copy", *fonts, *names, tmp_path / "in.mkv")
    named = " ".join(run(tmp_path / "in.mkv", out := tmp_path / f"out{suffix}").left_out)
    with av.open(out) as container:
        streams = container.streams
        assert [stream.language for stream in streams.audio] == ["fra", "deu"]
        assert [stream.data for stream in streams.attachments] == [font] * (suffix == ".mkv")
        assert ("a.ttf" in named, "b.ttf" in named) == (suffix != ".mkv", True)
        if suffix == ".ts":
            assert "2 chapter(s)" in named
            assert "names of its tracks" in named
            return
        assert container.metadata["title"] == "Été"
        assert "Main" in streams.video[0].metadata.values()
        assert "Commentary" in streams.audio[1].metadata.values()
        chapters = [(c["metadata"]["title"], float(c["end"] * c["time_base"])) for c in container.chapters()]
        assert chapters == [("One", pytest.approx(1.5, abs=0.1)), ("Two", pytest.approx(3, abs=0.1))]


@pytest.mark.parametrize("inserts", [(), (range(3),), (range(12, 15), range(35, 38))])
def test_hvc1_is_kept_and_plays_across_slates(inserts, tmp_path):
    clip = Clip(60, inserts, "hevc", gop=10, fps=10, audio=("aac",))
    ffmpeg("-i", clip.write(tmp_path / "a.mp4"), "-c", "copy", "-tag:v", "hvc1", tmp_path / "in.mp4")
    run(tmp_path / "in.mp4", out := tmp_path / "out.mp4")
    with av.open(out) as container:
        assert container.streams.video[0].codec_context.codec_tag == "hvc1"
    assert out.read_bytes().count(b"hvcC") in ((2, 3) if inserts else (1,))
    assert ffmpeg("-v", "error", "-i", out, "-f", "null", "-") == ""
    original = {picture.number: picture.digest for picture in watch(tmp_path / "in.mp4")}
    seen = [picture for picture in watch(out) if picture.number is not None]
    assert all(picture.digest == original[picture.number] for picture in seen)
    assert {*range(20, 31), *range(40, 60)} <= set(numbers(seen)) <= set(range(60)) - clip.inserted


def test_sound_that_cannot_be_decoded_is_named(film, tmp_path):
    ffmpeg(
        "-i",
        film,
        "-map",
        "0:v",
        "-map",
        "0:a:1",
        "-c",
        "copy",
        "-bsf:a",
        "noise=amount=1",
        tmp_path / "in.mp4",
    )
    named = run(tmp_path / "in.mp4", tmp_path / "out.mkv").left_out
    assert named == ["some or all of audio track 1 (aac), which could not be decoded"]
