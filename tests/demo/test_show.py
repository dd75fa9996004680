import re
import subprocess
import sys


def test_the_drawn_face_is_blocked_and_nothing_is_left_behind(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "filterd", "demo"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert re.search(r"allow \(clean.*block \(FACE.*allow \(clean", done.stdout, re.DOTALL), done.stdout
    assert "genre " in done.stdout
    assert not list(tmp_path.iterdir())
