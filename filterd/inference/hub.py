"""Other people's models: fetched once from the model hub or read from a folder, and always checksummed."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from filterd.core.errors import ModelError
from filterd.core.files import replacing
from filterd.inference import mobilenet
from filterd.inference.embedding import Embedder
from filterd.inference.onnx_session import open_session

_ANSWER_WITHIN_S = 10


def cache_dir() -> Path:
    """Returns the folder for downloads and the graphs derived from them. All of it can be made again."""
    if given := os.environ.get("CACHE_DIRECTORY"):  # systemd's
        return Path(given)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "filterd"


def derived(name: str, build: Callable[[], bytes]) -> Path:
    """Returns the path of a file in the cache, which is built if it is not there.

    Its name must change whenever its content would.
    """
    path = cache_dir() / name
    if not path.is_file():
        store(path, build())
    return path


def store(path: Path, content: bytes) -> None:
    """Writes a file so that other processes see all of it or none."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(content)
    except OSError as error:
        raise ModelError(f"cannot write {path}: {error.strerror}") from None


def fetch(repo: str, filename: str, sha256: str, models_dir: Path | None) -> Path:
    """Returns the path of a hub repository's file, which is downloaded if need be.

    With `models_dir` it is `models_dir/repo/filename`, never a download.
    """
    path = (models_dir or cache_dir()) / repo / filename
    if _checksum(path) == sha256.lower():
        return path
    if models_dir is not None:
        problem = "does not have the expected checksum" if path.exists() else "is missing"
        raise ModelError(f"{path} {problem}: make it with `filterd models fetch` on a connected machine")
    content = _download(repo, filename)
    if hashlib.sha256(content).hexdigest() != sha256.lower():
        raise ModelError(f"{filename} of {repo} on the model hub does not have the expected checksum")
    store(path, content)
    return path


def load_embedder(models_dir: Path | None) -> Embedder:
    weights = fetch(mobilenet.REPO, mobilenet.FILENAME, mobilenet.SHA256, models_dir)
    return Embedder(open_session(derived(mobilenet.GRAPH_NAME, lambda: mobilenet.build_graph(weights))))


def _checksum(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from None


def _download(repo: str, filename: str) -> bytes:
    import huggingface_hub  # slow to import, and needed once in a machine's life

    try:
        # A download keeps retrying for minutes when the hub is out of reach. This asks once.
        url = huggingface_hub.hf_hub_url(repo, filename)
        huggingface_hub.get_hf_file_metadata(url, timeout=_ANSWER_WITHIN_S)
        with tempfile.TemporaryDirectory() as folder:
            return Path(huggingface_hub.hf_hub_download(repo, filename, cache_dir=folder)).read_bytes()
    except Exception as error:  # its errors and its HTTP client's share no narrower base class
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise ModelError(
            f"cannot fetch {repo} from the model hub ({cause}): "
            "on an offline machine, set models.dir to a folder made by `filterd models fetch`"
        ) from None
