"""Finds the videos below a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

_NOT_VIDEO = {
    *(".ass", ".csv", ".db", ".html", ".idx", ".ini", ".json", ".log", ".md", ".nfo", ".pdf", ".srt"),
    *(".ssa", ".sub", ".txt", ".vtt", ".xml", ".yaml", ".yml"),
}
_NEED_A_PLAYLIST = {".key", ".m4s"}


def videos_below(folder: str, above: frozenset[Path] = frozenset()) -> Iterator[str | OSError]:
    """All but hidden files, documents, subtitles and a playlist's fragments, with `folder` as it was typed.

    A folder that cannot be read gives its error.
    """
    if (real := Path(folder).resolve()) in above:  # a link back to a folder that is being read
        return
    try:
        with os.scandir(folder) as entries:
            paths = sorted(entry.path for entry in entries if not entry.name.startswith((".", "__MACOSX")))
    except OSError as error:
        yield error
        return
    suffixes = {path: Path(path).suffix.lower() for path in paths}
    fragmented = {".m3u8", ".mpd"} & {*suffixes.values()} and ".m4s" in suffixes.values()
    for path, suffix in suffixes.items():
        fragment = suffix in _NEED_A_PLAYLIST or (suffix == ".mp4" and "init" in Path(path).name)
        if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises where permission is lacking
            yield from videos_below(path, above | {real})
        elif suffix not in _NOT_VIDEO and not (fragmented and fragment):
            yield path
