import os
import signal
import subprocess
import sys
from functools import partial

import pytest
import yaml

from tests.support.daemon import FACES, NO_SIGLIP
from tests.support.numbered import Clip, ffmpeg, numbers, watch
from tests.support.servers import wait_for


def censor(*arguments):
    command = [sys.executable, "-m", "filterd", "censor", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_it_covers_what_the_policy_blocks_and_says_so(tmp_path):
    clip = Clip(150, (range(45, 75),))
    (tmp_path / "config.yaml").write_text(yaml.safe_dump({"policies": FACES, **NO_SIGLIP}))
    out = tmp_path / "a: b.MKV"
    result = censor(clip.write(tmp_path / "in.mp4"), out, "-c", tmp_path / "config.yaml", "--policy", "faces")
    assert result.returncode == 0, result.stderr
    assert "FACE_" in result.stdout
    shown = set(numbers(watch(out)))
    assert {0, 149} <= shown
    assert not shown & clip.inserted


@pytest.mark.parametrize(
    ("out", "cause"),
    [("link.mp4", "never overwritten"), ("out.gif", "must end in"), ("out.mp4", "in.mp4: no readable video")],
)
def test_it_refuses_with_the_cause_and_writes_nothing(out, cause, tmp_path):
    (tmp_path / "in.mp4").write_text("not a video")
    (tmp_path / "link.mp4").symlink_to("in.mp4")
    result = censor(tmp_path / "in.mp4", tmp_path / out)
    assert result.returncode == 2
    assert cause in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["not a video"] * 2


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_nothing_behind(number, tmp_path):
    os.mkfifo(pipe := tmp_path / "in.ts")
    video = Clip(300).write(tmp_path / "whole.ts").read_bytes()
    command = [sys.executable, "-m", "filterd", "censor", pipe, tmp_path / "out.mkv"]
    defaults = partial(signal.signal, number, signal.SIG_DFL)  # whatever this test inherited
    with subprocess.Popen(command, preexec_fn=defaults) as process, pipe.open("wb", buffering=0) as source:
        source.write(video)
        wait_for(lambda: list(tmp_path.glob(".*.part")))
        process.send_signal(number)
    assert process.returncode == 128 + number
    assert {path.name for path in tmp_path.iterdir()} == {"in.ts", "whole.ts"}


def test_a_folder_is_mirrored_and_what_is_not_copied_is_named(tmp_path):
    (films := tmp_path / "films/old").mkdir(parents=True)
    for name in ("../a.mp4", "b.avi", "b.avi.mkv"):
        Clip(10, fps=10).write(films / name)
    ffmpeg("-i", films / "b.avi", "-frames:v", 1, "-update", 1, films / "poster.jpg")
    (films / "broken.mp4").write_bytes(bytes(100))
    out = films.parent / "safe"
    for _ in range(2):  # the second run meets the first one's copies
        result = censor(films.parent, out)
        assert result.returncode == 2
        assert "poster.jpg, which is a picture" in result.stderr
        assert "broken.mp4: no readable video" in result.stderr
        written = {str(path.relative_to(out)): numbers(watch(path)) for path in out.rglob("*.*")}
        assert written == {name: [*range(10)] for name in ("a.mp4", "old/b.avi.mkv", "old/b.avi.mkv.mkv")}
    assert "never overwritten" in censor(films, tmp_path).stderr
