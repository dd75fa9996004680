"""A source as a series of parts, each with a demuxer of its own and tracks that do not change."""

import weakref
from collections.abc import Callable, Iterator
from itertools import chain
from types import SimpleNamespace
from typing import Any

import av
from av.container import InputContainer

from filterd.core.errors import SourceError
from filterd.ingest.hls.packed_audio import PACKED_FORMATS
from filterd.ingest.hls.segments import SegmentRuns, head_of
from filterd.ingest.media_input import MediaInput, reader_of
from filterd.ingest.opening import CONFINED, NOT_CONFINED, cause_of, open_path, open_reader
from filterd.ingest.signatures import HEAD_BYTES, ts_packet_bytes
from filterd.ingest.transport import TransportSplitter

_SEGMENT_FORMATS = {"format_whitelist": "mpegts,mov,matroska,aac,ac3,eac3,mp3"}
# The tracks of a later part are known from its tables, and live viewers are waiting for it.
_BRIEF_PROBE = {"analyzeduration": "400000", "fpsprobesize": "0"}
_SEGMENT_PROBE = {"analyzeduration": "3000000"}  # less than a live playlist has at hand


class SourcePart:
    """A stretch of a source whose tracks do not change, open in a container of its own.

    Its container is closed once nothing refers to the part, since queued packets need it open. `programmes`
    lists the PIDs in a transport stream. `offset` is its place in bytes in the source, and `shift_s` is what
    must be added to its packets' times.
    """

    def __init__(self, container: InputContainer, failures: list[SourceError] | None = None) -> None:
        self.container = container
        self.close = weakref.finalize(self, container.close)
        self.close.atexit = False  # a thread may be reading it
        self.container_format = container.format.name.partition(",")[0]
        self.ticks_s = [float(stream.time_base or 0) for stream in container.streams]
        self.programmes: dict[int, list[int]] = {}
        self.has_grown = False
        self.offset = 0
        self.shift_s = 0.0
        self._failures = [] if failures is None else failures

    def seconds(self, packet: av.Packet[Any], ticks: int) -> float:
        """Returns one of this packet's timestamps, on the source's clock."""
        return ticks * self.ticks_s[packet.stream_index] + self.shift_s

    def packets(self) -> Iterator[av.Packet[Any]]:
        """Yields its packets. Raises `av.FFmpegError`, or the `SourceError` that ended its bytes."""
        try:
            yield from (packet for packet in self.container.demux() if packet.size)
        except IndexError:  # PyAV's way to end if a track has appeared since the opening
            self.has_grown = True
        except av.FFmpegError:
            if not self._failures:
                raise
        if self._failures:
            raise self._failures[0]


def parts_of(media: MediaInput) -> Iterator[SourcePart]:
    """Yields the parts of anything but a playlist. Each must be read to its end before the next is drawn."""
    options = CONFINED if media.confined else {}
    try:
        if packet_bytes := ts_packet_bytes(media.head):
            yield from _transport_parts(media.pieces(), packet_bytes, options, live=media.size is None)
        elif media.path:
            yield SourcePart(open_path(media.path))
        else:
            yield _opened(media.read, options, seeking=media if media.seekable() else None)
    except av.FFmpegError as error:
        raise SourceError(NOT_CONFINED if media.confined else cause_of(error)) from None


def segment_parts(runs: SegmentRuns) -> Iterator[SourcePart]:
    options = _SEGMENT_FORMATS | _SEGMENT_PROBE
    for run in runs:
        if not (head := head_of(run, 4 * HEAD_BYTES)):
            continue
        pieces = chain([head], run)
        try:
            if packet_bytes := ts_packet_bytes(head):
                yield from _transport_parts(pieces, packet_bytes, options, runs.live)
            else:
                part = _opened(reader_of(pieces), options)
                part.shift_s = runs.packed_start_s if part.container_format in PACKED_FORMATS else 0.0
                yield part
        except av.FFmpegError as error:
            raise SourceError(cause_of(error)) from None
        if runs.live:
            options |= _BRIEF_PROBE


def _transport_parts(
    pieces: Iterator[bytes], size: int, options: dict[str, str], live: bool
) -> Iterator[SourcePart]:
    splitter = TransportSplitter(pieces, size)
    while not splitter.ended:
        read = reader_of(splitter.part())
        try:
            part = _opened(read, options, "mpegts")
        except av.error.EOFError, av.error.InvalidDataError:  # nothing but tables lay between two changes
            if splitter.ended and not splitter.offset:
                raise
        else:
            part.programmes, part.offset, splitter.settled = splitter.programmes, splitter.offset, True
            yield part
            del part
        while read(HEAD_BYTES):
            pass
        options = options | _BRIEF_PROBE if live else options


def _opened(
    read: Callable[[int], bytes],
    options: dict[str, str],
    container_format: str | None = None,
    seeking: MediaInput | None = None,
) -> SourcePart:
    """Opens a part from a `read` function.

    FFmpeg is given the end of the file in place of an error, which it might pass over.
    """
    failures: list[SourceError] = []

    def guarded(count: int) -> bytes:
        try:
            return b"" if failures else read(count)
        except SourceError as error:
            failures.append(error)
            return b""

    ways = {"seek": seeking.seek, "tell": seeking.tell} if seeking else {}
    try:
        return SourcePart(
            open_reader(SimpleNamespace(read=guarded, **ways), options, container_format), failures
        )
    except av.FFmpegError:
        if failures:
            raise failures[0] from None
        raise
