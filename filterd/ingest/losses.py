"""Tells missing pictures from a picture that is merely shown for long."""

from collections import deque

_TOLERATED_S = 0.2  # field pictures, hidden frames and the odd damaged packet leave gaps this short
_EMPTY_PACKET_BYTES = 16  # some codecs repeat a picture with a packet that decodes to nothing
_REORDER_PACKETS = 64


class Losses:
    """A gap between pictures is a loss if packets for it came and gave nothing, or were marked as damaged."""

    def __init__(self) -> None:
        self._waiting_s: deque[float] = deque(maxlen=_REORDER_PACKETS)
        self._damaged = False
        self._damaged_s = 0.0
        self._picture_s: float | None = None

    def packet(self, position_s: float, size: int, damaged: bool) -> None:
        if damaged:
            self._damaged, self._damaged_s = True, position_s
        if size > _EMPTY_PACKET_BYTES:
            self._waiting_s.append(position_s)

    def lost_before(self, position_s: float, frame_s: float) -> bool:
        """Takes the next picture's position, or at the end the place where one would come."""
        last_s, self._picture_s = self._picture_s, position_s
        passed = [waited_s for waited_s in self._waiting_s if waited_s < position_s + frame_s / 2]
        for waited_s in passed:
            self._waiting_s.remove(waited_s)
        damaged, self._damaged = self._damaged, self._damaged and position_s < self._damaged_s + 1
        if last_s is None or position_s - last_s <= max(_TOLERATED_S, 1.5 * frame_s):
            return False
        return damaged or any(last_s + frame_s < waited_s < position_s - frame_s / 2 for waited_s in passed)
