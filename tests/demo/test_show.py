import re
import socket
import subprocess
import sys

from tests.support.daemon import NO_SHEDDING, tuned_environment
from tests.support.footage import with_faces, write_video


def test_the_drawn_face_is_blocked_and_nothing_is_left_behind(tmp_path, tmp_path_factory):
    environment = tuned_environment(tmp_path_factory.mktemp("tuning"), NO_SHEDDING)
    command = [sys.executable, "-m", "filterd", "demo"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert re.search(r"allow \(clean.*block \(FACE.*allow \(clean", done.stdout, re.DOTALL), done.stdout
    assert "genre " in done.stdout
    assert not list(tmp_path.iterdir())


def test_it_starts_none_of_the_services_that_the_configuration_names(tmp_path):
    video = write_video(tmp_path / "clip.mp4", with_faces(1, []))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        (tmp_path / "own.yaml").write_text(f"proxy: {{listen: '127.0.0.1:{taken.getsockname()[1]}'}}")
        command = [sys.executable, "-m", "filterd", "demo", video, "-c", tmp_path / "own.yaml"]
        done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
