"""Cuts a transport stream into the segments of a live HLS playlist (RFC 8216)."""

import math
from collections import deque
from dataclasses import dataclass, replace

from filterd.gate.items import TrackLayout
from filterd.gate.mux import TransportSlice, TransportStream
from filterd.gate.playout import Playout

TARGET_S = 2  # it may never change, and players stay three times as far behind
SEGMENT_S = 0.95
_LONGEST_S = TARGET_S + 0.49  # which still rounds to the target
KEPT_S = 30.0
MAX_BYTES = 96 << 20


@dataclass(frozen=True, slots=True)
class OutputSegment:
    """One segment of the live playlist.

    `epoch` counts the changes of tracks before it. `withdrawn` is the reason why it is now slate.
    """

    number: int
    epoch: int
    start_s: float
    duration_s: float
    layout: TrackLayout
    data: bytes
    withdrawn: str | None = None

    def slate(self, reason: str) -> bytes:
        """Returns the slate that takes this segment's place, at the same times, so that players carry on."""
        playout = Playout(self.layout, live=True, start_s=self.start_s)
        stream = TransportStream(self.layout, self.epoch)
        pieces = stream.mux(playout.idle(reason, max(self.duration_s, self.layout.frame_s)))
        return b"".join(piece.data for piece in [*pieces, *stream.close()])


class Segmenter:
    """Cuts a transport stream into HLS segments, and keeps the latest of them.

    It also keeps what has come since the last key picture, for a viewer who joins the transport stream.
    """

    def __init__(self, first_number: int = 0) -> None:
        self.segments: deque[OutputSegment] = deque()
        self._number = first_number
        self._epoch = 0
        self._ended = False
        self._open: OutputSegment | None = None  # as yet without its length and data
        self._pieces: list[bytes] = []
        self._open_bytes = 0
        self._since_key: list[bytes] | None = None
        self._key_bytes = 0
        self._newest_s = -math.inf

    @property
    def since_key(self) -> list[bytes]:
        """The stream since the last key picture, in pieces that all viewers share."""
        return list(self._since_key or ())

    @property
    def can_start(self) -> bool:
        """Whether the playlist is as long as RFC 8216 asks, in section 6.2.2."""
        return sum(segment.duration_s for segment in self.segments) >= 3 * TARGET_S

    def new_tracks(self) -> None:
        self._epoch += 1

    def end(self, at_s: float, layout: TrackLayout) -> None:
        self._cut(at_s, layout)
        self._ended = True

    def withdraw(self, reason: str) -> None:
        """Turns all that has come so far into slate, so that none of it is given out again."""
        self.segments = deque(replace(each, data=b"", withdrawn=reason) for each in self.segments)
        self._open = self._open and replace(self._open, withdrawn=reason)
        self._since_key = None

    def add(self, piece: TransportSlice, layout: TrackLayout) -> None:
        if piece.time_s is not None:
            if self._ends_before(piece.time_s, piece.key):
                self._cut(piece.time_s, layout)
                self._pieces += [] if piece.key else [piece.tables]
            self._newest_s = piece.time_s
        if piece.key:
            self._since_key, self._key_bytes = [], 0
        if self._since_key is not None and self._key_bytes < MAX_BYTES:
            self._since_key.append(piece.data)
            self._key_bytes += len(piece.data)
        if self._open and self._open_bytes < MAX_BYTES:
            self._pieces.append(piece.data)
            self._open_bytes += len(piece.data)

    def playlist(self, suffix: str = "") -> str:
        """Returns the playlist's text.

        Segments are named `<number>.ts` and the suffix. The older half is kept only for slow players.
        """
        listed = list(self.segments)
        while len(listed) > 4 and sum(segment.duration_s for segment in listed) > KEPT_S / 2:
            del listed[0]
        epoch = listed[0].epoch if listed else self._epoch
        lines = [
            "#EXTM3U",
            "#EXT-X-VERSION:3",
            f"#EXT-X-TARGETDURATION:{TARGET_S}",
            f"#EXT-X-MEDIA-SEQUENCE:{self._number - len(listed)}",
            f"#EXT-X-DISCONTINUITY-SEQUENCE:{epoch}",
        ]
        for segment in listed:
            lines += ["#EXT-X-DISCONTINUITY"] * (segment.epoch - epoch)
            lines += [f"#EXTINF:{segment.duration_s:.3f},", f"{segment.number}.ts{suffix}"]
            epoch = segment.epoch
        return "\n".join([*lines, *["#EXT-X-ENDLIST"] * self._ended, ""])

    def _ends_before(self, time_s: float, key: bool) -> bool:
        """Returns whether the open segment ends before this picture.

        A segment ends at a key picture, at a change of tracks, or before it could grow too long.
        """
        if self._open is None:
            return key
        length_s = time_s - self._open.start_s
        if key or self._open.epoch != self._epoch:
            return self._open.epoch != self._epoch or length_s >= SEGMENT_S
        return length_s + max(time_s - self._newest_s, 0.2) > _LONGEST_S

    def _cut(self, at_s: float, layout: TrackLayout) -> None:
        kept = self.segments
        if self._open:
            data = b"" if self._open.withdrawn else b"".join(self._pieces)
            kept.append(replace(self._open, duration_s=min(at_s - self._open.start_s, _LONGEST_S), data=data))
            self._number += 1
        while len(kept) > 1 and (
            sum(segment.duration_s for segment in kept) > KEPT_S
            or sum(len(segment.data) for segment in kept) > MAX_BYTES
        ):
            kept.popleft()
        self._open, self._pieces, self._open_bytes = (
            OutputSegment(self._number, self._epoch, at_s, 0, layout, b""),
            [],
            0,
        )
