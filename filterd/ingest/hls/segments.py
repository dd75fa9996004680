"""Fetches an HLS playlist's segments in order, and reloads a live playlist as it runs out."""

import base64
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote_to_bytes, urlsplit

from filterd.core.cues import BreakCue
from filterd.core.errors import SourceError, UntrustedError
from filterd.ingest.hls.cipher import SegmentCipher
from filterd.ingest.hls.packed_audio import TAG_HEADER_BYTES, start_in, tag_bytes
from filterd.ingest.hls.playlist import (
    MAX_PLAYLIST_BYTES,
    HlsPlaylist,
    PlaylistSegment,
    Resource,
    read_playlist,
)
from filterd.ingest.media_input import PIECE_BYTES, MediaInput, open_file
from filterd.ingest.opening import TIMED_OUT
from filterd.ingest.signatures import HEAD_BYTES, is_text, undisguised

if TYPE_CHECKING:
    from filterd.ingest.download import Download

_LIVE_SEGMENTS = 3  # a live playlist is joined so far from its end
_STALE_TARGETS = 3
_LEAST_RELOAD_S = 0.5
_MAX_FAILURES = 3
_MOST_CUES = 64
_MAX_INIT_BYTES = 16 << 20


class HlsClient:
    """Reads what a playlist names. A playlist on a server may name only URLs, and one on disk only files."""

    def __init__(self, origin: MediaInput) -> None:
        self._origin, self._downloader = origin, origin.downloader
        self._key: tuple[str, bytes] = "", b""

    def first_playlist(self) -> HlsPlaylist:
        return _parsed(self._origin.url, self._origin.whole(MAX_PLAYLIST_BYTES), {})

    def playlist(self, url: str, imports: dict[str, str]) -> HlsPlaylist:
        final_url, pieces = self._open(Resource(url))
        return _parsed(final_url, _at_most(pieces, MAX_PLAYLIST_BYTES), imports)

    def is_live(self, playlist: HlsPlaylist) -> bool:
        """Returns whether a playlist may still grow.

        A playlist on disk that has no end is a recording, once nobody writes to it.
        """
        if playlist.ended or self._downloader:
            return not playlist.ended
        path = local_path(playlist.url)
        return path.is_file() and time.time() - path.stat().st_mtime < _STALE_TARGETS * playlist.target_s

    def expect_pauses(self, duration_s: float) -> None:
        if self._downloader:
            self._downloader.patience_s = max(self._downloader.patience_s, duration_s)

    def wait(self, duration_s: float) -> None:
        if self._downloader:
            self._downloader.wait(duration_s)
        elif self._origin.stop.wait(max(duration_s, 0)):
            raise SourceError(TIMED_OUT)

    def pieces(self, resource: Resource) -> Iterator[bytes]:
        """Returns a resource's bytes in pieces, decrypted."""
        if (key := resource.key) is None:
            return self._open(resource)[1]
        if key.url != self._key[0]:
            self._key = key.url, _at_most(self._open(Resource(key.url))[1], HEAD_BYTES)
        return SegmentCipher(self._key[1], key.iv).decrypt_pieces(self._open(resource)[1])

    def _open(self, resource: Resource) -> tuple[str, Iterator[bytes]]:
        url, start, length, _ = resource
        if url.startswith("data:"):
            return url, iter([inline_data(url)])
        if self._downloader:
            download = self._downloader.open(url, start, length)
            return download.url, _downloaded(download)
        return url, _file_pieces(local_path(url), start, length)


class SegmentRuns:
    """One media playlist's segments, joined into runs that one demuxer can read.

    A segment that cannot be had is passed over, and counted in `missing`. `failure` is the latest cause.
    """

    def __init__(
        self, client: HlsClient, playlist: HlsPlaylist, imports: dict[str, str], behind_s: float = 0
    ) -> None:
        """Joins a live playlist at least `behind_s` from its end. `self.behind_s` tells how far."""
        self._client, self._playlist, self._imports = client, playlist, imports
        self.live = client.is_live(playlist)
        self.missing = 0
        self.failure: SourceError | None = None
        self.packed_start_s = 0.0  # packed audio has its time in a tag, not in its packets
        self._failures = 0
        listed = playlist.segments
        first = len(listed) if self.live else 0
        self.behind_s = 0.0
        while first and (self.behind_s < behind_s if behind_s else first > len(listed) - _LIVE_SEGMENTS):
            first -= 1
            self.behind_s += listed[first].duration_s
        self.duration_s = None if self.live else sum(segment.duration_s for segment in listed)
        self._stale_s = max(_STALE_TARGETS * playlist.target_s, 10.0)
        client.expect_pauses(self._stale_s + playlist.target_s)
        self._segments = self._follow(listed[first:])
        self._upcoming: PlaylistSegment | None = None
        self._cues: deque[tuple[int, BreakCue]] = deque(maxlen=_MOST_CUES)  # with their places in the run
        self._run_bytes = 0

    def __iter__(self) -> Iterator[Iterator[bytes]]:
        """Yields the runs. Each must be read to its end before the next is drawn."""
        while first := self._upcoming or next(self._segments, None):
            self._upcoming = None
            self._cues, self._run_bytes = deque(((0, cue) for _, cue in self._cues), _MOST_CUES), 0
            yield self._counted(self._run(first))

    def cue_at(self, offset: int) -> BreakCue | None:
        """Returns, once, the cue of a segment that begins before this byte of the present run."""
        return self._cues.popleft()[1] if self._cues and self._cues[0][0] <= offset else None

    def _counted(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            self._run_bytes += len(piece)
            yield piece

    def _run(self, first: PlaylistSegment) -> Iterator[bytes]:
        begun = False
        for segment in chain([first], self._segments):
            if segment is not first and (segment.discontinuity or segment.init != first.init):
                self._upcoming = segment
                return
            if segment.drm:
                raise SourceError("it is protected by DRM or SAMPLE-AES")
            if segment.cue:
                self._cues.append((self._run_bytes, segment.cue))
            try:
                pieces = self._media(segment, begins_run=not begun)
                if segment.init and not begun:
                    yield _at_most(self._client.pieces(segment.init), _MAX_INIT_BYTES)
                begun = True
                yield from pieces
                self._failures = 0
            except SourceError as error:
                self.missing, self._failures, self.failure = self.missing + 1, self._failures + 1, error
                if isinstance(error, UntrustedError) or (self.live and self._failures >= _MAX_FAILURES):
                    raise
                return

    def _media(self, segment: PlaylistSegment, begins_run: bool) -> Iterator[bytes]:
        """Returns a segment's bytes, without the ID3 tags of packed audio or a disguise."""
        if segment.gap:
            raise SourceError("the server lacks a segment")
        pieces = self._client.pieces(segment.media)
        head = head_of(pieces, 8 * HEAD_BYTES)
        if is_text(head):
            raise SourceError("a segment is empty, or is text")
        while size := tag_bytes(head):
            head += head_of(pieces, min(size, _MAX_INIT_BYTES) + TAG_HEADER_BYTES - len(head))
            if begins_run and (start_s := start_in(head[:size])) is not None:
                self.packed_start_s = start_s
            head = head[size:]
        return chain([head if segment.init else undisguised(head)], pieces)

    def _follow(self, due: list[PlaylistSegment]) -> Iterator[PlaylistSegment]:
        playlist = self._playlist
        loaded_s = grown_s = time.monotonic()
        newest = -1
        while True:
            yield from due
            if playlist.ended or not self.live:
                return
            if due:
                newest, grown_s = due[-1].number, time.monotonic()
            elif time.monotonic() > grown_s + self._stale_s:
                raise SourceError("its playlist has stopped growing")
            pause_s = min(due[-1].duration_s, self._stale_s / 2) if due else playlist.target_s / 2
            self._client.wait(loaded_s + max(pause_s, _LEAST_RELOAD_S) - time.monotonic())
            loaded_s, playlist = time.monotonic(), self._client.playlist(playlist.url, self._imports)
            listed = playlist.segments
            if listed and listed[-1].number < newest - max(len(listed), _LIVE_SEGMENTS):
                raise SourceError("its playlist has started again")
            due = [segment for segment in listed if segment.number > newest]


def head_of(pieces: Iterator[bytes], count: int) -> bytes:
    """Takes pieces until there are at least so many bytes, or no more."""
    head = b""
    while len(head) < count and (piece := next(pieces, None)) is not None:
        head += piece
    return head


def inline_data(url: str) -> bytes:
    """Returns the content of a `data:` URL, or nothing if it is damaged."""
    kind, _, text = url.partition(",")
    try:
        return base64.b64decode(unquote_to_bytes(text)) if kind.endswith("base64") else unquote_to_bytes(text)
    except ValueError:
        return b""


def local_path(url: str) -> Path:
    if (parts := urlsplit(url)).scheme != "file":
        raise SourceError("a playlist on disk may name only files")
    return Path(unquote_to_bytes(parts.path).decode(errors="surrogateescape"))


def _parsed(url: str, data: bytes, imports: dict[str, str]) -> HlsPlaylist:
    try:
        if b"#EXTM3U" in data[:HEAD_BYTES]:
            return read_playlist(url, data, imports)
    except ValueError:
        pass
    raise SourceError("its playlist is damaged or too large")


def _at_most(pieces: Iterator[bytes], limit: int) -> bytes:
    if len(data := head_of(pieces, limit + 1)) > limit:
        raise SourceError("a playlist, key or initialisation segment is too large")
    return data


def _downloaded(download: Download) -> Iterator[bytes]:
    with closing(download):
        while piece := download.read(PIECE_BYTES):
            yield piece


def _file_pieces(path: Path, start: int, length: int | None) -> Iterator[bytes]:
    if not path.is_file():  # a device or a pipe might never end
        raise SourceError("no such file")
    with open_file(path) as file:
        file.seek(start)
        while piece := file.read(
            PIECE_BYTES if length is None else min(PIECE_BYTES, start + length - file.tell())
        ):
            yield piece
