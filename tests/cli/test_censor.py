import subprocess
import sys

import pytest
import yaml

from tests.support.daemon import FACES
from tests.support.numbered import Clip, numbers, watch


def censor(*arguments):
    command = [sys.executable, "-m", "filterd", "censor", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_it_covers_what_the_policy_blocks_and_says_so(tmp_path):
    clip = Clip(150, (range(45, 75),))
    (tmp_path / "config.yaml").write_text(yaml.safe_dump({"policies": FACES}))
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
