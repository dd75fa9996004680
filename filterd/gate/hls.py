"""Cuts a transport stream into the segments of a live HLS playlist (RFC 8216)."""

from collections import deque
from dataclasses import dataclass

from filterd.gate.mux import Slice

SEGMENT_S = 0.95
KEPT_S = 30.0
MAX_BYTES = 96 << 20


@dataclass(frozen=True, slots=True)
class Segment:
    """`epoch` counts the changes of tracks before it."""

    number: int
    epoch: int
    duration_s: float
    data: bytes


class Segmenter:
    """Also keeps what has come since the last key picture, for a viewer who joins the transport stream."""

    def __init__(self, first_number: int = 0) -> None:
        self.segments: deque[Segment] = deque()
        self._number = first_number
        self._epoch = self._open_epoch = 0
        self._open: list[bytes] = []
        self._open_bytes = 0
        self._start_s: float | None = None
        self._last_key = 0
        self._target_s = 1

    @property
    def since_key(self) -> list[bytes]:
        """In pieces, which all viewers share."""
        return self._open[self._last_key :]

    def new_tracks(self) -> None:
        self._epoch += 1

    def add(self, piece: Slice) -> None:
        if piece.key_s is not None:
            retracked = self._epoch != self._open_epoch
            if self._start_s is None or retracked or piece.key_s - self._start_s >= SEGMENT_S:
                self._cut(piece.key_s)
            self._last_key = len(self._open)
        if self._start_s is not None and self._open_bytes < MAX_BYTES:
            self._open.append(piece.data)
            self._open_bytes += len(piece.data)

    def playlist(self, suffix: str = "") -> str:
        """Segments are named `<number>.ts` and the suffix. The older half is kept only for slow players."""
        listed = list(self.segments)
        while len(listed) > 4 and sum(segment.duration_s for segment in listed) > KEPT_S / 2:
            del listed[0]
        epoch = listed[0].epoch if listed else self._epoch
        lines = [
            "#EXTM3U",
            "#EXT-X-VERSION:3",
            f"#EXT-X-TARGETDURATION:{self._target_s}",
            f"#EXT-X-MEDIA-SEQUENCE:{self._number - len(listed)}",
            f"#EXT-X-DISCONTINUITY-SEQUENCE:{epoch}",
        ]
        for segment in listed:
            lines += ["#EXT-X-DISCONTINUITY"] * (segment.epoch - epoch)
            lines += [f"#EXTINF:{segment.duration_s:.3f},", f"{segment.number}.ts{suffix}"]
            epoch = segment.epoch
        return "\n".join([*lines, ""])

    def _cut(self, at_s: float) -> None:
        kept = self.segments
        if self._start_s is not None:
            kept.append(Segment(self._number, self._open_epoch, at_s - self._start_s, b"".join(self._open)))
            self._number += 1
            self._target_s = max(self._target_s, round(at_s - self._start_s))
        while len(kept) > 1 and (
            sum(segment.duration_s for segment in kept) > KEPT_S
            or sum(len(segment.data) for segment in kept) > MAX_BYTES
        ):
            kept.popleft()
        self._open, self._open_bytes, self._start_s, self._open_epoch = [], 0, at_s, self._epoch
