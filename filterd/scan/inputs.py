"""Expands the folders among the inputs."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

_NOT_VIDEO = {
    *(".ass", ".csv", ".db", ".html", ".idx", ".ini", ".json", ".log", ".md", ".nfo", ".pdf", ".srt"),
    *(".ssa", ".sub", ".txt", ".vtt", ".xml", ".yaml", ".yml"),
}
_NEED_A_PLAYLIST = {".key", ".m4s"}


def expand(inputs: Iterable[str]) -> Iterator[str]:
    """A folder stands for all below it, except hidden files, documents, subtitles and a playlist's fragments.

    One that holds nothing else, or cannot be read, stands for itself, so that it is reported.
    """
    for given in inputs:
        found = list(_files(given)) if Path(given).is_dir() else []
        yield from found or [given]


def _files(top: str) -> Iterator[str]:
    unreadable: list[OSError] = []
    visited: set[Path] = set()
    for folder, below, names in os.walk(top, onerror=unreadable.append, followlinks=True):
        if Path(folder).resolve() in visited:
            below.clear()
            continue
        visited.add(Path(folder).resolve())
        below[:] = sorted(name for name in below if not name.startswith("."))
        suffixes = {name: Path(name).suffix.lower() for name in sorted(names) if not name.startswith(".")}
        fragmented = {".m3u8", ".mpd"} & {*suffixes.values()} and ".m4s" in suffixes.values()
        for name, suffix in suffixes.items():
            fragment = fragmented and (suffix in _NEED_A_PLAYLIST or (suffix == ".mp4" and "init" in name))
            if suffix not in _NOT_VIDEO and not fragment:
                yield os.path.join(folder, name)  # noqa: PTH118 - keeps the folder as it was typed
    yield from (error.filename for error in unreadable)
