import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from filterd.core.events import Summary
from filterd.ingest.address import Address
from filterd.offline.inputs import expand
from filterd.offline.scan import scan_all
from tests.support.daemon import FACES, NO_SIGLIP
from tests.support.engines import EXPLICIT_LABELS, faces_engine, rewire
from tests.support.footage import with_faces, write_video
from tests.support.numbered import ffmpeg
from tests.support.servers import free_port, program

NO_SCENES = "models: {scenes: false}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scan")
    write_video(folder / "clean.mp4", with_faces(2, []))
    write_video(folder / "face.mp4", with_faces(6, [(3, 4)]))
    (folder / "config.yaml").write_text(json.dumps({"policies": FACES, **NO_SIGLIP}))
    return folder


def scan(folder, *arguments):
    command = [sys.executable, "-m", "filterd", "scan", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def summaries(result):
    events = map(json.loads, result.stdout.splitlines())
    return {event["stream"]: event for event in events if event["type"] == "summary"}


def test_json_events_and_a_summary_for_each_input(folder):
    result = scan(folder, ".", "-c", "config.yaml", "--policy", "faces", "--json")
    events = [
        event for event in map(json.loads, result.stdout.splitlines()) if event["stream"] == "./face.mp4"
    ]
    assert result.returncode == 1
    assert {event["type"] for event in events} == {"verdict", "genre", "episode", "shot", "summary"}
    assert all({"schema", "id", "time"} <= event.keys() for event in events)
    ((start, end),) = events[-1]["blocked"]
    assert 1.5 <= start <= 3
    assert 4 <= end <= 5.5
    assert (events[-1]["duration"], events[-1]["cuts"]) == (6, [3, 4])
    assert summaries(result)["./clean.mp4"]["verdict"] == "allow"


def test_the_default_policy_allows_a_face(folder):
    result = scan(folder, "face.mp4")
    assert result.returncode == 0
    assert result.stdout.startswith("allow  face.mp4 (0:06.0")


@pytest.mark.parametrize("label", EXPLICIT_LABELS)
def test_the_default_policy_blocks_each_explicit_label(folder, tmp_path, label):
    model = rewire(tmp_path / "rewired.onnx", label)
    (tmp_path / "config.yaml").write_text(f"detector: {{model: {model}, person_check: false}}\n{NO_SCENES}")
    result = scan(folder, "face.mp4", "-c", tmp_path / "config.yaml")
    assert result.returncode == 1
    assert f"explicit ({label}, score" in result.stdout


def test_a_score_that_is_no_number_is_not_clean(folder, tmp_path):
    broken = rewire(tmp_path / "broken.onnx", EXPLICIT_LABELS[0], float("nan"))
    (tmp_path / "config.yaml").write_text(f"detector: {{model: {broken}}}\n{NO_SCENES}")
    result = scan(folder, "clean.mp4", "-c", tmp_path / "config.yaml", "--json")
    summary = summaries(result)["clean.mp4"]
    assert (result.returncode, summary["blocked"]) == (2, [[0, 2]])
    assert summary["error"] == "the model broken gave no answer, or a score that is not a number"


@pytest.mark.parametrize("options", [[], ["--json"]])
@pytest.mark.parametrize("closed", [False, True], ids=["full", "closed"])
def test_an_output_that_cannot_be_written_is_no_verdict(folder, options, closed):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer if closed else "/dev/full", "wb") as output:  # noqa: PTH123
        command = [sys.executable, "-m", "filterd", "scan", "clean.mp4", *options]
        done = subprocess.run(command, cwd=folder, stdout=output, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert done.stderr.startswith("filterd: the output cannot be written: ")


def test_secrets_in_a_path_are_shown_nowhere(folder, tmp_path):
    server = f"http://127.0.0.1:{free_port()}"
    urls = [f"{server}/movie/ana/{password}/1.mp4" for password in ("hunter2", "swordfish")]
    result = scan(folder, *urls, "--json", "--report", tmp_path / "report.html")
    assert [name.partition("#")[0] for name in summaries(result)] == [f"{server}/movie/***/***/1.mp4"] * 2
    assert not re.search(
        "hunter2|swordfish", result.stdout + result.stderr + (tmp_path / "report.html").read_text()
    )


def test_inputs_that_fail_are_named_and_the_rest_still_judged(folder):
    address = f"127.0.0.1:{free_port()}/tv"
    result = scan(folder, "missing.mp4", f"rtsp://me:hunter2@{address}?key=hunter2", "clean.mp4", "--json")
    found = summaries(result)
    assert result.returncode == 2
    assert (found["missing.mp4"]["verdict"], found["missing.mp4"]["error"]) == ("block", "no such file")
    assert "refused" in found[f"rtsp://{address}"]["error"]
    assert found["clean.mp4"]["verdict"] == "allow"
    assert "hunter2" not in result.stdout + result.stderr


def summary_of(path):
    return list(scan_all([Address.of(path)], lambda: faces_engine().analyzer("faces"), 1))[-1][1]


def test_a_second_video_track_is_judged_too(folder, tmp_path):
    inputs = ["-i", folder / "clean.mp4", "-i", folder / "face.mp4", "-map", "0", "-map", "1", "-c", "copy"]
    command = [program("ffmpeg"), "-v", "error", *inputs, "-disposition:1", "0", tmp_path / "two.mkv"]
    subprocess.run(command, check=True)
    summary = summary_of(tmp_path / "two.mkv")
    assert (len(summary.blocked), summary.error) == (1, None)


def test_the_missing_end_of_a_file_is_blocked(tmp_path):
    whole = write_video(tmp_path / "clip.mkv", with_faces(8, [])).read_bytes()
    (tmp_path / "clip.mkv").write_bytes(whole[: len(whole) // 2])
    summary = summary_of(tmp_path / "clip.mkv")
    assert "cut short" in summary.error
    assert summary.blocked[-1] == (pytest.approx(3.5, abs=1), pytest.approx(8))


def test_a_crash_costs_only_its_input(folder):
    items = list(scan_all([Address.of(folder / "clean.mp4")] * 2, lambda: os._exit(1), 1))
    assert items == [(n, Summary(0, "block", (), None, (), "the decoder crashed on it")) for n in (0, 1)]


def test_folders_hold_videos_and_not_their_companions(folder, tmp_path):
    for name in ("a.mkv", "a.srt", "a.edl", "a.bif", ".hidden.mp4", "b/no suffix", "c/Infinity_Pool.mp4"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b/loop").symlink_to(tmp_path)
    shutil.copy(folder / "clean.mp4", tmp_path / "b/notes.txt")
    shutil.copy(folder / "clean.mp4", tmp_path / "c/initiation.mp4")
    ffmpeg("-f", "lavfi", "-i", "sine=d=1", tmp_path / "theme.mp3")
    ffmpeg("-i", folder / "clean.mp4", "-c", "copy", "-hls_segment_type", "fmp4", tmp_path / "c/list.m3u8")
    expected = (
        "a.mkv",
        "b/no suffix",
        "b/notes.txt",
        "c/Infinity_Pool.mp4",
        "c/initiation.mp4",
        "c/list.m3u8",
    )
    assert list(expand([str(tmp_path)])) == [f"{tmp_path}/{name}" for name in expected]
