"""Reads the index of an MP4 of which only the header is at hand, and cuts a span of pictures out of it."""

import io
import os
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import av
import numpy as np
from av.container import InputContainer
from av.stream import Discard, Disposition

from filterd.core.errors import SourceError
from filterd.ingest.opening import CONFINED, open_reader
from filterd.proxy.jobs import SampleIndex

_FIRST_SPANS_S = (2.0, 4.0)  # short, so that playing starts soon
_SPAN_S = 8.0
_SPAN_BYTES = 8 << 20
_MAX_PICTURES = 4_000_000
_ENDLESS = 1 << 50


class _SparseFile:
    """A file of which only the header and some bytes at `offset` are known. All else reads as zeros."""

    def __init__(self, header: bytes, data: bytes, offset: int) -> None:
        self._pieces, self._position = ((0, header), (offset, data)), 0

    def read(self, count: int) -> bytes:
        read = bytearray(count)
        for start, data in self._pieces:
            ahead = start - self._position
            if ahead < count and (piece := data[max(-ahead, 0) : count - ahead]):
                read[max(ahead, 0) : max(ahead, 0) + len(piece)] = piece
        self._position += count
        return bytes(read)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, _ENDLESS)[whence]
        return self._position

    def tell(self) -> int:
        return self._position


def read_index(header: bytes) -> SampleIndex | None:
    """Returns where an MP4's pictures lie, or None if it has no video."""
    with _video_of(header) as video:
        if video is None:
            return None
        if len(video.index_entries) > _MAX_PICTURES:
            raise SourceError(f"it has more than {_MAX_PICTURES:,} pictures")
        rows = [(entry.pos, entry.size, entry.timestamp, entry.is_keyframe) for entry in video.index_entries]
        tick_s = float(video.time_base or 0)
    starts, sizes, times, flags = np.array(rows, np.int64).reshape(-1, 4).T
    if not rows or starts[0] < len(header) or (starts[1:] < (starts + sizes)[:-1]).any():
        raise SourceError("its pictures are not stored in order")
    keys = np.union1d([0], np.flatnonzero(flags))
    spans = [0]
    for key in keys[1:]:
        length_s = (*_FIRST_SPANS_S, _SPAN_S)[min(len(spans) - 1, len(_FIRST_SPANS_S))]
        if (times[key] - times[spans[-1]]) * tick_s >= length_s or starts[key] - starts[
            spans[-1]
        ] >= _SPAN_BYTES:
            spans.append(int(key))
    return SampleIndex(starts.copy(), starts + sizes, keys, np.array(spans))


def cut_out(header: bytes, data: bytes, offset: int) -> bytes:
    """Returns an MP4 of all the pictures that lie wholly within `data`."""
    with _video_of(header, data, offset) as video, av.open(cut := io.BytesIO(), "w", "mp4") as output:
        assert video
        container, entries = cast(InputContainer, video.container), video.index_entries
        first = bisect_left(entries, offset, key=lambda entry: entry.pos)
        last = bisect_left(entries, offset + len(data) + 1, key=lambda entry: entry.pos + entry.size)
        wanted = {entry.pos for entry in entries[first:last] if entry.size}
        stream = output.add_stream_from_template(video, opaque=True)
        container.seek(entries[first].timestamp, stream=video)
        for packet in container.demux(video):
            if not wanted or (packet.pos or 0) >= offset + len(data):
                break
            if packet.pos in wanted and packet.size:
                wanted.remove(packet.pos)
                packet.stream = stream
                output.mux_one(packet)
        if wanted:
            raise SourceError("its index is damaged")
    return cut.getvalue()


@contextmanager
def _video_of(header: bytes, data: bytes = b"", offset: int = 0) -> Iterator[av.VideoStream | None]:
    try:
        with open_reader(
            _SparseFile(header, data, offset), CONFINED | {"probesize": "32"}, "mov"
        ) as container:
            videos = [
                each for each in container.streams.video if not each.disposition & Disposition.attached_pic
            ]
            if len(videos) > 1:
                raise SourceError("it is too large for a file with several video tracks")
            for stream in container.streams:
                stream.discard = Discard.default if stream in videos else Discard.all
            yield videos[0] if videos else None
    except av.FFmpegError, ValueError, IndexError:
        raise SourceError("its index is damaged, or its codec is not supported") from None
