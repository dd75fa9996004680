"""Finds the videos and pictures below a folder."""

import os
from collections.abc import Iterator
from contextlib import suppress
from os.path import realpath
from pathlib import Path

from filterd.core.errors import SourceError
from filterd.ingest.hls.playlist import MAX_PLAYLIST_BYTES, Resource, read_playlist
from filterd.ingest.hls.segments import local_path
from filterd.ingest.signatures import HEAD_BYTES, MediaKind, is_text, kind_of

SOUND_SUFFIXES = {
    *(".aac", ".ac3", ".aif", ".aiff", ".ape", ".dts", ".eac3", ".flac", ".m4a", ".m4b", ".mka", ".mp2"),
    *(".mp3", ".oga", ".ogg", ".opus", ".wav", ".weba", ".wma", ".wv"),
}
_SIDE_FILES = {
    *(".ass", ".bif", ".bup", ".csv", ".db", ".edl", ".html", ".idx", ".ifo", ".ini", ".json", ".key"),
    *(".log", ".md", ".nfo", ".otf", ".par2", ".pdf", ".sqlite", ".srt", ".ssa", ".sub", ".sup"),
    *(".torrent", ".ttf", ".txt", ".vtt", ".xml", ".yaml", ".yml"),
}
# Text under one of these names is a download that failed, or a link to video that is elsewhere.
_VIDEO_SUFFIXES = {
    *(".avi", ".flv", ".gif", ".jpeg", ".jpg", ".m2ts", ".m3u8", ".m4s", ".m4v", ".mkv", ".mov", ".mp4"),
    *(".mpeg", ".mpg", ".mts", ".png", ".ts", ".webm", ".webp", ".wmv", ""),
}
_MAX_INIT_BYTES = 1 << 20


def videos_below(folder: str) -> Iterator[str | OSError]:
    """Yields the paths of the videos and pictures below `folder`, which begin with it as it was typed.

    A folder that cannot be read gives its error. It leaves out hidden files, side files and sound, and what
    only a playlist beside it can read.
    """
    found = list(_files_below(folder, frozenset()))
    heads = {path: _head(Path(path)) for path in found if isinstance(path, str)}
    pieces = {
        piece
        for path, (kind, _) in heads.items()
        if kind is MediaKind.HLS
        for piece in _pieces_of(Path(path))
    }
    for path in found:
        if isinstance(path, OSError) or (
            _may_show_video(Path(path), *heads[path]) and realpath(path) not in pieces
        ):
            yield path


def is_picture(path: Path) -> bool:
    return _head(path)[0] in (MediaKind.PICTURE, MediaKind.OTHER_PICTURE)


def _files_below(folder: str, above: frozenset[str]) -> Iterator[str | OSError]:
    if (real := realpath(folder)) in above:  # a link back to a folder that is being read
        return
    try:
        with os.scandir(folder) as entries:
            paths = sorted(entry.path for entry in entries if not entry.name.startswith((".", "__MACOSX")))
    except OSError as error:
        yield error
        return
    for path in paths:
        if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises where permission is lacking
            yield from _files_below(path, above | {real})
        else:
            yield path


def _start_of(path: Path, count: int) -> bytes:
    """Returns a file's first bytes, or nothing if it cannot be read, which its next reader will report."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(count)
    return b""


def _head(path: Path) -> tuple[MediaKind | None, bool]:
    """Returns a file's kind, and whether it is text."""
    head = _start_of(path, 4 * HEAD_BYTES)
    return kind_of(head), bool(head) and is_text(head)


def _may_show_video(path: Path, kind: MediaKind | None, text: bool) -> bool:
    """Returns whether a file is worth opening.

    Video is known by its bytes under any name. VobSub's subtitles are an MPEG programme stream.
    """
    suffix = path.suffix.lower()
    if kind and not (suffix == ".sub" and kind is MediaKind.OTHER_VIDEO):
        return True
    return suffix in _VIDEO_SUFFIXES if text else suffix not in _SIDE_FILES | SOUND_SUFFIXES


def _pieces_of(path: Path) -> Iterator[str]:
    """Yields the files that a playlist names and that mean nothing alone.

    Those are keys, headers, fragments and sound.
    """
    with suppress(ValueError, SourceError):
        playlist = read_playlist(path.absolute().as_uri(), _start_of(path, MAX_PLAYLIST_BYTES))
        for rendition in playlist.renditions:
            if rendition.url and rendition.kind in ("AUDIO", "SUBTITLES"):
                yield realpath(local_path(rendition.url))
        named = {each for segment in playlist.segments for each in (segment.media, segment.init) if each}
        for resource in {Resource(each.url, key=each.key) for each in named}:
            if resource.key and not resource.key.url.startswith("data:"):
                yield realpath(local_path(resource.key.url))
            if resource.key or _is_fragment(local_path(resource.url)):
                yield realpath(local_path(resource.url))


def _is_fragment(path: Path) -> bool:
    """Returns whether a file is a fragment, or an initialisation segment, which has no media."""
    kind, _ = _head(path)
    if kind is MediaKind.FILE:
        start = _start_of(path, _MAX_INIT_BYTES)
        return len(start) < _MAX_INIT_BYTES and b"mvex" in start and b"mdat" not in start
    return kind is MediaKind.FRAGMENT
