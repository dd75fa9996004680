import io
import threading
from datetime import UTC, datetime, timedelta
from functools import partial
from socketserver import BaseRequestHandler, TCPServer

import cv2
import pytest

from filterd.engine import Engine, EngineSettings
from filterd.proxy.jobs import Job, JobKind
from filterd.proxy.judge import judge_job
from filterd.proxy.slates import padded
from filterd.proxy.survey import survey
from tests.support.daemon import FACES
from tests.support.footage import cat
from tests.support.numbered import SLATE, Clip, ffmpeg, watch
from tests.support.school import package
from tests.support.siglip import WarmIsFire, engine_with


@pytest.fixture(scope="module")
def judge():
    engine = Engine(EngineSettings.model_validate({"policies": FACES}))
    new_analyzer = partial(engine.analyzer, "faces")
    return lambda data, is_segment=True, **rest: judge_job(
        Job("faces", data, JobKind.SEGMENT if is_segment else JobKind.FILE, **rest), new_analyzer
    )


def cut(clip, folder, packaging, *extra):
    """The initialisation segment, if there is one, and segments of two seconds."""
    package(clip.write(folder / "film.mp4"), folder / "cut", packaging, 2, *extra)
    init = b"".join(path.read_bytes() for path in folder.glob("cut/init*"))
    return init, [path.read_bytes() for path in sorted(folder.glob("cut/index?.*"))]


def times(data):
    found = survey(data)
    return [(lane.number, [s.dts for s in lane.times], lane.start_s) for lane in found.videos + found.sounds]


@pytest.mark.parametrize(
    ("kind", "packaging", "audio"),
    [("h264", "ts", ("ac3", "aac")), ("hevc", "ts", ()), ("hevc", "fmp4", ("aac",)), ("vp9", "fmp4", ())],
)
def test_a_slate_has_the_segments_timestamps_and_the_next_one_still_decodes(
    judge, tmp_path, kind, packaging, audio
):
    clip = Clip(30, (range(15, 16),), kind, gop=10, fps=5, audio=audio)
    init, (first, blocked, last) = cut(clip, tmp_path, packaging, "-map", "0")
    slate = judge(blocked, init=init).slate
    assert times(init + slate) == times(init + blocked)
    filled = padded(slate, len(slate) + 188 * 3)
    assert len(filled) == len(slate) + 188 * 3
    assert padded(slate, len(slate) - 1) is None
    seen, original = (watch(io.BytesIO(init + first + middle + last)) for middle in (filled, blocked))
    assert [picture.number for picture in seen] == [*range(10), *[SLATE] * 10, *range(20, 30)]
    assert seen[20:] == original[20:]


@pytest.mark.parametrize("frame", [0, 13, 29])
def test_one_frame_blocks_wherever_it_lies(judge, tmp_path, frame):
    assert (
        judge(Clip(30, (range(frame, frame + 1),)).write(tmp_path / "a.ts").read_bytes()).reason
        == "FACE_FEMALE"
    )


@pytest.mark.parametrize(("inserts", "spills"), [(range(15, 20), False), (range(15, 21), True)])
def test_a_block_reaches_the_next_segment_only_if_the_face_does(judge, tmp_path, inserts, spills):
    _, (lead, segment) = cut(Clip(40, (inserts,), gop=20, fps=10), tmp_path, "ts")
    assert judge(lead).ends_blocked
    assert bool(judge(segment, lead=lead, lead_ends_blocked=True).reason) == spills


@pytest.mark.parametrize(
    ("kind", "gop", "extra"), [("h264", 30, ("-hls_flags", "split_by_time")), ("h264-open", 20, ())]
)
def test_pictures_that_need_the_segment_before_are_judged_with_it_or_not_at_all(
    judge, tmp_path, kind, gop, extra
):
    _, (lead, segment, later) = cut(Clip(60, (), kind, gop, fps=10), tmp_path, "ts", *extra)
    assert (judge(segment, lead=lead).problem, judge(segment, lead=lead).reason) == (None, None)
    for result in (judge(segment), judge(segment, lead=later)):
        assert "segment before" in result.problem
        assert result.slate
        assert not result.lasting


def test_a_face_ahead_of_a_segments_first_key_picture_is_found(judge, tmp_path):
    clip = Clip(60, (range(26, 28),), gop=30, fps=10)
    _, (lead, segment, _) = cut(clip, tmp_path, "ts", "-hls_flags", "split_by_time")
    assert judge(segment, lead=lead).reason == "FACE_FEMALE"


def test_sound_passes_and_drm_does_not(judge, tmp_path):
    film = Clip(10, fps=10, audio=("aac",)).write(tmp_path / "film.mp4")
    ffmpeg("-i", film, "-vn", "-c", "copy", tmp_path / "sound.mp4")
    assert not judge((tmp_path / "sound.mp4").read_bytes(), is_segment=False).has_video
    secret = ["-encryption_scheme", "cenc-aes-ctr", "-encryption_key", "1" * 32, "-encryption_kid", "2" * 32]
    ffmpeg("-i", film, "-c", "copy", *secret, tmp_path / "drm.mp4")
    assert judge((tmp_path / "drm.mp4").read_bytes(), is_segment=False).problem == "it is protected by DRM"


def test_pictures_behind_an_edit_list_or_in_a_second_track_count(judge, tmp_path):
    clean, face = (
        Clip(20, fps=10).write(tmp_path / "a.mp4"),
        Clip(20, (range(2),), fps=10).write(tmp_path / "b.mp4"),
    )
    ffmpeg("-ss", 1, "-i", face, "-c", "copy", tmp_path / "edited.mp4")
    ffmpeg("-i", clean, "-i", face, "-map", 0, "-map", 1, "-c", "copy", tmp_path / "both.mp4")
    for name in ("edited.mp4", "both.mp4"):
        assert judge((tmp_path / name).read_bytes(), is_segment=False).reason == "FACE_FEMALE"


def test_media_that_names_a_file_or_url_opens_neither(judge, tmp_path):
    face = Clip(10, (range(10),)).write(tmp_path / "face.ts")
    visits = []
    with TCPServer(("127.0.0.1", 0), lambda *args: visits.append(BaseRequestHandler(*args))) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        for target in (face, f"http://127.0.0.1:{server.server_address[1]}/a.ts"):
            for text in (
                f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{target}\n#EXT-X-ENDLIST\n",
                f"ffconcat version 1.0\nfile '{target}'\n",
            ):
                result = judge(text.encode())
                assert (result.reason, result.problem) == (
                    None,
                    "it is damaged, or not MPEG-TS, MP4 or WebM",
                )
        server.shutdown()
    assert not visits


def test_a_files_outcome_names_its_genres_for_rules_that_begin_later(judge, tmp_path):
    assert judge(Clip(30, fps=10).write(tmp_path / "a.mp4").read_bytes(), is_segment=False).findings


def test_a_picture_is_judged_for_topics_and_a_failure_is_not_remembered():
    siglip, data = WarmIsFire(), cv2.imencode(".png", cat()[..., ::-1])[1].tobytes()

    def judged(policy):
        return judge_job(Job("p", data, JobKind.PICTURE), partial(engine_with(siglip, policy).analyzer, "p"))

    assert judged({"block": ["topic:fire"]}).reason == "topic:fire"
    other_day = (datetime.now(UTC) + timedelta(days=2)).strftime("%a").lower()
    later = judged({"rules": [{"block": ["topic:fire"], "days": other_day}], "timezone": "UTC"})
    assert (later.reason, [each.label for each in later.findings]) == (None, ["fire"])
    siglip.works = False
    failed = judged({"block": ["topic:fire"]})
    assert (bool(failed.problem), failed.lasting) == (True, False)
