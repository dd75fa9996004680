"""Notices what is missing from the middle of a recording whose timestamps are allowed to jump."""

from collections import deque

from filterd.core.errors import SourceError
from filterd.ingest.timestamps import LIVE_JUMP_S

_PAUSE_S = 1.0
_DRIFT = 0.002  # playlists state rounded lengths
_FRAMING = 2
_OVERTAKEN = 4  # a picture is complete only when the next begins, so sound that follows it is read first
_STRAY_BYTES = 8 << 10


class GapCheck:
    """Tells a gap in a recording from a jump of its clock.

    A jump may be a join, so it takes more to show a loss: time short of a playlist's, or unread bytes.
    """

    def __init__(self) -> None:
        self._decoded_s: float | None = None
        self._played_s = 0.0
        self._paused = False
        self._offset = self._video_bytes = 0
        self._other_bytes = deque([0], maxlen=_OVERTAKEN)
        self._gap_s: float | None = None

    def other(self, size: int) -> None:
        """Takes each packet that is not video."""
        self._other_bytes[-1] += size

    def video(self, decoded_s: float, duration_s: float, offset: int, size: int) -> None:
        step_s = duration_s if self._decoded_s is None else decoded_s - self._decoded_s
        unread = (
            offset - self._offset > _FRAMING * (self._video_bytes + sum(self._other_bytes)) + _STRAY_BYTES
        )
        if step_s >= LIVE_JUMP_S and unread and self._gap_s is None:
            self._gap_s = self._played_s
        pauses = step_s > max(_PAUSE_S, 1.5 * duration_s)
        self._paused |= pauses
        self._played_s += duration_s if pauses or step_s < 0 else step_s
        self._decoded_s, self._offset, self._video_bytes = decoded_s, offset, size
        self._other_bytes.append(0)

    def check_file(self) -> None:
        if self._gap_s is not None:
            raise SourceError(f"it is damaged: a part after {self._gap_s:.1f} s could not be read")

    def check_playlist(self, stated_s: float) -> None:
        """Raises `SourceError` if less has played than the playlist states.

        A segment that cannot be fetched is passed over, and leaves such a shortfall.
        """
        if stated_s - self._played_s > _PAUSE_S + (0 if self._paused else _DRIFT * stated_s):
            raise SourceError(f"segments are missing: {self._played_s:.1f} of {stated_s:.1f} s have pictures")
