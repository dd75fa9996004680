"""Places WebRTC's sound. aiortc does not relate its clock to the video's, so their arrivals are lined up."""

import math

from filterd.worker.inbox import Arrival, Connection

_MAX_SKEW_S = 0.2


class SoundAligner:
    """The offset of one stream's sound from its pictures."""

    def __init__(self) -> None:
        self._connection: Connection | None = None
        self._video_offset_s = self._offset_s = -math.inf

    def note_picture(self, arrival: Arrival, position_s: float) -> None:
        self._connection, self._video_offset_s = arrival.connection, position_s - arrival.due_s

    def place(self, arrival: Arrival) -> float | None:
        """Returns the position of a frame of sound, or None before its connection's first picture."""
        if arrival.connection is not self._connection:
            return None
        time_s: float = arrival.payload.time or 0.0
        offset_s = self._video_offset_s + arrival.due_s - time_s
        if abs(offset_s - self._offset_s) > _MAX_SKEW_S:
            self._offset_s = offset_s
        return time_s + self._offset_s
