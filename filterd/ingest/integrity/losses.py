"""Tells missing pictures from a picture that is merely shown for long."""

import math
from collections import deque

_TOLERATED_S = 0.2  # field pictures, hidden frames and the odd damaged packet leave gaps this short
_EMPTY_PACKET_BYTES = 16  # some codecs repeat a picture with a packet that decodes to nothing
_REORDER_PACKETS = 64
_SKIPPED_BYTES = 4096
_FRAMING = 1.05


class LossCheck:
    """Decides whether pictures were lost before each one that is decoded.

    A gap between pictures is a loss if packets for it gave nothing, or there is damage beside it.
    """

    def __init__(self) -> None:
        self._waiting_s: deque[float] = deque(maxlen=_REORDER_PACKETS)
        self._read_bytes = math.inf
        self._offset = -1
        self._skipped = False
        self._damaged_s = -math.inf
        self._picture_s: float | None = None
        self._join_s: float | None = -math.inf

    def read(self, offset: int, size: int) -> None:
        """Takes the place in the file of each packet of any track, to notice bytes that were skipped."""
        self._skipped |= offset > self._read_bytes + _SKIPPED_BYTES
        start = self._read_bytes if offset == self._offset else offset  # packets of one page share theirs
        self._offset, self._read_bytes = offset, start + size * _FRAMING

    def join(self) -> None:
        """Notes that the next video packet begins another programme, so a pause before it is no loss."""
        self._join_s = None

    def packet(self, position_s: float, size: int, damaged: bool) -> None:
        """Takes each video packet."""
        self._join_s = position_s if self._join_s is None else self._join_s
        if damaged or self._skipped:
            self._damaged_s, self._skipped = position_s, False
        if size > _EMPTY_PACKET_BYTES:
            self._waiting_s.append(position_s)

    def lost_before(self, position_s: float, frame_s: float) -> bool:
        """Returns whether pictures were lost before this position.

        It takes the next picture's position, or at the end the place where one would come.
        """
        last_s, self._picture_s = self._picture_s, position_s
        passed = [waited_s for waited_s in self._waiting_s if waited_s < position_s + frame_s / 2]
        for waited_s in passed:
            self._waiting_s.remove(waited_s)
        if last_s is None or position_s - last_s <= max(_TOLERATED_S, 1.5 * frame_s):
            return False
        undecoded = any(last_s + frame_s < waited_s < position_s - frame_s / 2 for waited_s in passed)
        joins = self._join_s is not None and last_s < self._join_s < position_s + frame_s / 2
        return undecoded or (last_s < self._damaged_s + 1 and not joins)
