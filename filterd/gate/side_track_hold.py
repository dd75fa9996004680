"""Holds sound and subtitles, and lets through those that go with pictures that were shown."""

import heapq
import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

from filterd.analysis.speech import Hearing
from filterd.gate.items import CoveredPicture, MediaPacket, Track
from filterd.gate.muting import Muting
from filterd.gate.side_tracks import NewTracks

MAX_HELD = 50_000
MAX_BYTES = 64 << 20
_KEPT_STRETCHES = 256
_SLACK_S = 0.002


class SideTrackHold:
    """The queue in which sound and subtitles wait until their video has been shown or covered.

    Sound that is being listened to also waits for that.
    """

    def __init__(
        self, tracks: tuple[Track, ...], reason_at: Callable[[float], str | None], muting: Muting
    ) -> None:
        self.first_tracks = self._tracks = tracks
        self._reason_at, self._muting = reason_at, muting
        self._held: list[tuple[float, int, MediaPacket | NewTracks, Hearing | None]] = []
        self._order = itertools.count()
        self._bytes = 0
        self._cue_ends_s: dict[int, float] = {}
        self._shown: deque[tuple[float, float]] = deque(maxlen=_KEPT_STRETCHES)
        self._head_s = self._changed_s = -math.inf

    def add(self, item: MediaPacket | NewTracks, hearing: Hearing | None = None) -> None:
        if isinstance(item, NewTracks):  # all that is held has the old coding, and all to come has the new
            self._tracks = item.tracks
            sounds = (
                due_s
                for due_s, _, each, _ in self._held
                if isinstance(each, MediaPacket) and not self._is_cue(each)
            )
            self._changed_s = max(self._changed_s, item.position_s, *sounds)
            heapq.heappush(self._held, (self._changed_s, next(self._order), item, None))
            return
        if len(self._held) >= MAX_HELD or self._bytes > MAX_BYTES:
            return
        due_s = max(item.end_s, self._changed_s)
        if self._is_cue(item):  # cues may overlap, and must stay in order
            due_s = self._cue_ends_s[item.track] = max(due_s, self._cue_ends_s.get(item.track, due_s))
        heapq.heappush(self._held, (due_s, next(self._order), item, hearing))
        self._bytes += len(item.data)

    def before(self, video: MediaPacket | CoveredPicture) -> Iterator[MediaPacket | NewTracks]:
        """Returns the sound and subtitles that have to leave ahead of this piece of video."""
        showing = bool(self._shown) and self._shown[-1][1] == math.inf
        if isinstance(video, MediaPacket) and not showing:
            self._shown.append((video.position_s, math.inf))
        elif isinstance(video, CoveredPicture) and showing:
            self._shown[-1] = self._shown[-1][0], video.position_s
        self._head_s = max(self._head_s, video.position_s)
        return self.release(self._head_s)

    def release(self, until_s: float) -> Iterator[MediaPacket | NewTracks]:
        while self._held and self._held[0][0] <= until_s + _SLACK_S:
            *_, item, hearing = self._held[0]
            if isinstance(item, MediaPacket) and until_s < math.inf and self._muting.awaits(item, hearing):
                return
            heapq.heappop(self._held)
            if isinstance(item, NewTracks):
                yield item
                continue
            self._bytes -= len(item.data)
            if (passed := self._passed(item)) and not self._is_cue(passed):
                yield self._muting.sound(passed, hearing)
            elif passed and (cue := self._muting.cue(passed, self._tracks[passed.track - 1].codec)):
                yield cue

    def _passed(self, packet: MediaPacket) -> MediaPacket | None:
        cue = self._is_cue(packet)
        for start_s, end_s in self._shown:
            if cue and packet.position_s < end_s and start_s < packet.end_s + _SLACK_S:
                from_s = max(start_s, packet.position_s)
                return replace(
                    packet, position_s=from_s, duration_s=max(0, min(end_s, packet.end_s) - from_s)
                )
            if start_s - _SLACK_S <= packet.position_s and packet.end_s <= end_s + _SLACK_S:
                # Where pictures were lost there is no cover, only the verdict.
                return None if self._reason_at(min(max(start_s, packet.position_s), self._head_s)) else packet
        return None

    def _is_cue(self, packet: MediaPacket) -> bool:
        return self._tracks[packet.track - 1].kind == "subtitle"
