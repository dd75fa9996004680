import hashlib
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file, save

from filterd.core.errors import ModelError
from filterd.inference import hub, mobilenet
from tests.support.hub import LocalHub

CONTENT = b"weights"
FILE = hub.HubFile("a/b", "w", hashlib.sha256(CONTENT).hexdigest())
TENSORS = {
    name: np.full(1_000_000, n, np.float32) for n, name in enumerate(["text.a", "vision.a", "vision.b"])
}
VISION = hub.HubFile("a/b", "model.safetensors", tensors="vision.")


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("CACHE_DIRECTORY", str(tmp_path / "cache"))
    with LocalHub({"w": CONTENT, "model.safetensors": save(TENSORS)}) as running:
        monkeypatch.setattr("huggingface_hub.hf_hub_url", lambda _, name: f"{running.url}/{name}")
        yield running


def test_the_hub_is_asked_once_and_again_only_for_a_damaged_file(server):
    with ThreadPoolExecutor(4) as pool:
        (path,) = set(pool.map(lambda _: hub.fetch(FILE, None), range(4)))
    assert (path.read_bytes(), server.sent) == (CONTENT, len(CONTENT))
    path.write_bytes(b"damaged")
    assert hub.fetch(FILE, None).read_bytes() == CONTENT


def test_a_download_with_another_checksum_is_not_kept(server):
    with pytest.raises(hub.ChecksumError):
        hub.fetch(replace(FILE, sha256="0" * 64), None)
    assert not any(path.stat().st_size for path in hub.cache_dir().rglob("*") if path.is_file())


def test_only_the_tensors_that_are_needed_are_fetched_and_a_broken_download_goes_on(server):
    server.breaks_after, shown = 5_000_000, []
    with pytest.raises(ModelError, match="cannot fetch"):
        hub.fetch(VISION, None)
    server.breaks_after = None
    path = hub.fetch(VISION, None, lambda done, total: shown.append(done / total))
    assert {name: array.tolist() for name, array in load_file(path).items()} == {
        name: TENSORS[name].tolist() for name in ("vision.a", "vision.b")
    }
    assert server.sent < 9_100_000
    assert shown[0] > 0.5
    assert shown[-1] == 1


def test_a_hub_that_ignores_ranges_is_named(server):
    server.knows_ranges = False
    with pytest.raises(ModelError, match="a request for a range with 200"):
        hub.fetch(VISION, None)


def test_a_models_folder_replaces_the_hub(server, tmp_path):
    with pytest.raises(ModelError, match="is missing"):
        hub.fetch(FILE, tmp_path)
    hub.store(tmp_path / "a/b/w", b"other")
    with pytest.raises(ModelError, match="checksum"):
        hub.fetch(FILE, tmp_path)
    hub.store(tmp_path / "a/b/w", CONTENT)
    assert hub.fetch(FILE, tmp_path) == tmp_path / "a/b/w"
    assert not server.sent


def test_racing_builders_see_whole_files(server):
    content = bytes(1_000_000)
    with ThreadPoolExecutor(8) as pool:
        seen = set(pool.map(lambda _: hub.derived("graph", lambda: content).read_bytes(), range(8)))
    assert seen == {content}
    assert [path.name for path in hub.cache_dir().iterdir()] == ["graph"]


def filterd(*arguments, **environment):
    command = [sys.executable, "-m", "filterd", *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=200)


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
    hub.fetch(hub.SIGLIP, tmp_path).unlink()
