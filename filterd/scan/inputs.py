"""Expands the folders among the inputs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from filterd.ingest.folders import videos_below


def expand(inputs: Iterable[str]) -> Iterator[str]:
    """A folder that holds no video, or cannot be read, stands for itself, so that it is reported."""
    for given in inputs:
        found = videos_below(given) if Path(given).is_dir() else ()
        yield from [path.filename if isinstance(path, OSError) else path for path in found] or [given]
