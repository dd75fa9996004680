import hashlib
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from filterd.core.errors import ModelError
from filterd.inference import hub, mobilenet

CONTENT = b"weights"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def downloads(monkeypatch, tmp_path):
    asked = []
    monkeypatch.setenv("CACHE_DIRECTORY", str(tmp_path / "cache"))
    monkeypatch.setattr(hub, "_download", lambda *name: asked.append(name) or CONTENT)
    return asked


def test_the_hub_is_asked_once_and_again_only_for_a_damaged_file(downloads):
    path = hub.fetch("a/b", "w", SHA256, None)
    assert hub.fetch("a/b", "w", SHA256, None).read_bytes() == CONTENT
    assert len(downloads) == 1
    path.write_bytes(b"damaged")
    assert hub.fetch("a/b", "w", SHA256, None).read_bytes() == CONTENT


def test_a_download_with_another_checksum_is_not_kept(downloads):
    with pytest.raises(ModelError, match="checksum"):
        hub.fetch("a/b", "w", "0" * 64, None)
    assert not hub.cache_dir().exists()


def test_a_models_folder_replaces_the_hub(downloads, tmp_path):
    with pytest.raises(ModelError, match="is missing"):
        hub.fetch("a/b", "w", SHA256, tmp_path)
    hub.store(tmp_path / "a/b/w", b"other")
    with pytest.raises(ModelError, match="checksum"):
        hub.fetch("a/b", "w", SHA256, tmp_path)
    hub.store(tmp_path / "a/b/w", CONTENT)
    assert hub.fetch("a/b", "w", SHA256, tmp_path) == tmp_path / "a/b/w"
    assert not downloads


def test_racing_builders_see_whole_files(downloads):
    content = bytes(1_000_000)
    with ThreadPoolExecutor(8) as pool:
        seen = set(pool.map(lambda _: hub.derived("graph", lambda: content).read_bytes(), range(8)))
    assert seen == {content}
    assert [path.name for path in hub.cache_dir().iterdir()] == ["graph"]


def filterd(*arguments, **environment):
    command = [sys.executable, "-m", "filterd", *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)


def test_an_unreachable_hub_gives_one_line(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{closed.getsockname()[1]}"
        run = filterd("models", "fetch", CACHE_DIRECTORY=str(tmp_path), HF_ENDPOINT=endpoint, NO_PROXY="*")
    assert run.returncode == 2
    (line,) = run.stderr.splitlines()
    assert mobilenet.REPO in line
    assert "models.dir" in line


def test_fetch_prepares_a_folder_for_an_offline_machine(tmp_path):
    assert filterd("models", "fetch", tmp_path).returncode == 0
    assert hub.load_embedder(tmp_path)
