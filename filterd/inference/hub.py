"""Other people's models: fetched once from the model hub or read from a folder, and checksummed."""

import fcntl
import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filterd.core.errors import ModelError
from filterd.core.files import replacing
from filterd.inference import mobilenet, siglip, siglip_text
from filterd.inference.download import Progress, download
from filterd.inference.embedding import Embedder
from filterd.inference.onnx_session import Session


class ChecksumError(ModelError):
    """The error for a download that is not the expected file. Trying again would not help."""


@dataclass(frozen=True, slots=True)
class HubFile:
    """A file in a repository of the hub, or those of its tensors whose names start with `tensors`.

    Without a `sha256`, whatever was fetched first is kept.
    """

    repo: str
    filename: str
    sha256: str | None = None
    tensors: str = ""

    def path_in(self, folder: Path | None) -> Path:
        """Returns its place in a `models.dir`, or without one in the cache."""
        return (folder or cache_dir()) / self.repo / f"{self.tensors}{self.filename}"


MOBILENET = HubFile(mobilenet.REPO, "model.safetensors", mobilenet.SHA256)
SIGLIP = HubFile(siglip.REPO, "model.safetensors", siglip.SHA256, tensors="vision_model.")
SIGLIP_TEXT = HubFile(siglip.REPO, "model.safetensors", siglip_text.SHA256, tensors="text_model.")
SIGLIP_TOKENIZER = HubFile(siglip.REPO, "tokenizer.json", siglip_text.TOKENIZER_SHA256)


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


def fetch(file: HubFile, models_dir: Path | None, progress: Progress = lambda *_: None) -> Path:
    """Returns the path of a file, which is downloaded if need be. With `models_dir` it never is."""
    path = file.path_in(models_dir)
    if _matches(path, file):
        return path
    if models_dir is not None:
        problem = "does not have the expected checksum" if path.exists() else "is missing"
        command = "filterd models fetch" + " --words" * (file in (SIGLIP_TEXT, SIGLIP_TOKENIZER))
        command += " --speech" * ("whisper" in file.repo)
        raise ModelError(f"{path} {problem}: make it with `{command}` on a connected machine")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_name(f".{path.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # another process may be fetching it
            if not _matches(path, file):
                _download_to(path, file, progress)
    except OSError as error:
        raise ModelError(f"cannot write {path}: {error.strerror}") from None
    return path


def load_embedder(models_dir: Path | None) -> Embedder:
    weights = fetch(MOBILENET, models_dir)
    return Embedder(Session(derived(mobilenet.GRAPH_NAME, lambda: mobilenet.build_graph(weights))))


def siglip_graph(models_dir: Path | None, progress: Progress = lambda *_: None) -> Path:
    """Returns the path of the graph of SigLIP's vision tower."""
    return large_graph(SIGLIP, siglip.GRAPH_NAME, siglip.build_graph, models_dir, progress)


def siglip_text_files(
    models_dir: Path | None, progress: Progress = lambda *_: None
) -> tuple[Path, Path, Path]:
    """Returns the paths of the text tower's graph, its weights and its tokenizer."""
    tokenizer = fetch(SIGLIP_TOKENIZER, models_dir)
    graph = large_graph(SIGLIP_TEXT, siglip_text.GRAPH_NAME, siglip_text.build_graph, models_dir, progress)
    return graph, SIGLIP_TEXT.path_in(models_dir), tokenizer


def large_graph(
    weights: HubFile, name: str, build: Callable[[Path], bytes], models_dir: Path | None, progress: Progress
) -> Path:
    """Returns the path of a graph whose weights take long to check, so that only a build does that."""
    if not weights.path_in(models_dir).is_file():
        fetch(weights, models_dir, progress)
    return derived(name, lambda: build(fetch(weights, models_dir, progress)))


def checksum(path: Path) -> str | None:
    """Returns a file's SHA-256, or None if there is no such file."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from None


def _matches(path: Path, file: HubFile) -> bool:
    return checksum(path) == file.sha256.lower() if file.sha256 else path.is_file()


def _download_to(path: Path, file: HubFile, progress: Progress) -> None:
    partial = path.with_name(f".{path.name}.part")
    with partial.open("ab") as out:
        download(file.repo, file.filename, file.tensors, out, progress)
        out.flush()
        os.fsync(out.fileno())
    if not _matches(partial, file):
        partial.unlink()
        raise ChecksumError(
            f"{file.filename} of {file.repo} on the model hub does not have the expected checksum"
        )
    partial.replace(path)
