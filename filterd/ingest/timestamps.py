"""Maps a source's timestamps, which may be missing or jump, to positions."""

_REORDER_S = 1.0  # how far a B-frame's timestamp may lie behind the packet before it
_REORDER_FRAMES = 4
_LEAST_STEP_S = 1 / 480
_CRAWLING_FRAMES = 30
LIVE_JUMP_S = 10.0
FILE_JUMP_S = 3600.0


class TimestampMapper:
    """Turns one connection's video timestamps into positions.

    It takes them in decoding order. A jump closes up; a gap up to `jump_s` is real. A `live` clock that
    stands or crawls is ignored, or hardly any time would pass for the judge to look in.
    """

    def __init__(
        self, start_s: float = 0.0, frame_s: float = 1 / 30, jump_s: float = LIVE_JUMP_S, live: bool = False
    ) -> None:
        self._live = live
        self._stamp_s = 0.0
        self._crawled = 0
        self._start_s = start_s
        self._frame_s = frame_s
        self._jump_s = jump_s
        self.restart()

    def restart(self) -> None:
        """Makes the next timestamp fall at the start."""
        self.offset_s: float | None = None
        self._decoded_s: float | None = None
        self.head_s = self._start_s - self._frame_s

    def place(self, time_s: float | None, decode_s: float | None = None, key: bool = False) -> float:
        """Returns the position of the next packet.

        In very slow video B-frames lie far apart, and only decoding times show that there is no jump. A `key`
        picture is shown after all that came before it, so there even a small step back is a jump.
        """
        position_s = self.head_s + self._frame_s
        decoded_s, self._decoded_s = self._decoded_s, decode_s
        in_step = decode_s is not None and decoded_s is not None and 0 < decode_s - decoded_s < self._jump_s
        in_step |= decoded_s is None and self._jump_s == FILE_JUMP_S  # Matroska's first packets have none
        if time_s is not None:
            crawls = self._live and self._crawls(time_s)
            ahead_s = time_s + (self.offset_s or 0) - self.head_s
            if (
                self.offset_s is None
                or crawls
                or (key and ahead_s < _LEAST_STEP_S)
                or self._jumped(ahead_s, in_step)
            ):
                self.offset_s = position_s - time_s
            position_s = time_s + self.offset_s
        self.head_s = max(self.head_s, position_s)
        return position_s

    def _crawls(self, time_s: float) -> bool:
        self._crawled = self._crawled + 1 if abs(time_s - self._stamp_s) < _LEAST_STEP_S else 0
        self._stamp_s = time_s
        return self._crawled >= _CRAWLING_FRAMES

    def _jumped(self, ahead_s: float, in_step: bool) -> bool:
        if in_step:
            return abs(ahead_s) > _REORDER_FRAMES * self._jump_s
        return not -_REORDER_S < ahead_s < self._jump_s
