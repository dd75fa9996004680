"""Gives sound and subtitles their positions, by the timeline of the video that they go with."""

import math
from collections import deque
from collections.abc import Iterator

from filterd.ingest.demuxer import DemuxedPacket
from filterd.ingest.timestamps import TimestampMapper

_MAX_WAITING = 1000
_WAIT_FRAMES = 8
_IN_STEP_S = 0.5
_OVERLAP_S = 3.0  # for so long after a jump, packets with the old clock may still come
_ASTRAY_S = 60.0
_NOWHERE_S = -1000.0  # such a packet is still decoded, since it may describe those that follow


class SideClock:
    """Places packets of sound and subtitles on the video's timeline.

    Where a clock jumps, sound makes the jump a little before or after the video. So a packet that is out of
    step with its track waits for some video, and then takes the nearer clock.
    """

    def __init__(self, timestamps: TimestampMapper, may_jump: bool) -> None:
        self._timestamps, self._may_jump = timestamps, may_jump
        self._waiting: deque[tuple[int, DemuxedPacket]] = deque(maxlen=_MAX_WAITING)
        self._frames = 0
        self._offset_s: float | None = None
        self._former: tuple[float, float] | None = None  # an offset, and the position up to which it is tried
        self._join_s = -math.inf
        self._latest_s: dict[tuple[int, int], float] = {}

    def add(self, demuxed: DemuxedPacket) -> None:
        self._waiting.append((self._frames + _WAIT_FRAMES, demuxed))

    def video(self, position_s: float, restarted: bool) -> None:
        """Notes a video packet. Call it once the timestamp mapper has placed that."""
        self._frames += 1
        if restarted:
            self._former, self._latest_s, self._join_s = None, {}, -math.inf
        elif self._offset_s not in (None, self._timestamps.offset_s):
            self._former = self._offset_s or 0.0, self._timestamps.head_s + _OVERLAP_S
            self._join_s = position_s
        self._offset_s = self._timestamps.offset_s

    def placed(self, ended: bool = False) -> Iterator[tuple[DemuxedPacket, float]]:
        """Yields the packets that can leave, with their positions.

        A packet without a time has the position of the one before it. Sound that reaches across a jump gets
        no place, or it would play under another programme.
        """
        while self._waiting and self._offset_s is not None:
            due, demuxed = self._waiting[0]
            track, head_s = (id(demuxed.part), demuxed.packet.stream_index), self._timestamps.head_s
            latest_s, time_s = self._latest_s.get(track), demuxed.seconds(demuxed.packet.pts)
            crosses = False
            if time_s is None:
                position_s = head_s if latest_s is None else max(latest_s, head_s - _OVERLAP_S)
            else:
                near_s = latest_s if latest_s is not None and abs(latest_s - head_s) < _OVERLAP_S else head_s
                position_s = time_s + self._offset_s
                if self._former and head_s < self._former[1]:
                    old_s = time_s + self._former[0]
                    is_old = abs(old_s - near_s) < abs(position_s - near_s)
                    position_s = old_s if is_old else position_s
                    crosses = is_old != (position_s < self._join_s)
                in_step = latest_s is not None and 0 <= position_s - latest_s < _IN_STEP_S
                if self._may_jump and not (in_step or ended or self._frames >= due):
                    return
            self._waiting.popleft()
            if len(self._latest_s) > _MAX_WAITING:
                self._latest_s.clear()
            self._latest_s[track] = position_s
            astray = self._may_jump and (crosses or position_s > head_s + _ASTRAY_S)
            yield demuxed, _NOWHERE_S if astray else position_s
