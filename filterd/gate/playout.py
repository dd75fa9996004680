"""Makes one continuous programme of what leaves the gate, and of the times when nothing does."""

import heapq
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from filterd.core.events import UNJUDGED
from filterd.gate.items import TICK, VIDEO, CoveredPicture, MediaPacket, TrackLayout, VideoFormat
from filterd.gate.nal import as_entry
from filterd.gate.silence import silence
from filterd.gate.slate import slate
from filterd.gate.subtitles import eraser

_TICKS_PER_S = TICK.denominator
_AUDIBLE_GAP_S = 0.2
_DEAD_TRACK_S = 1.0


@dataclass(frozen=True, slots=True)
class TimedPacket:
    """A packet ready for a muxer. Times are in ticks of 90 kHz."""

    track: int
    pts: int
    dts: int
    duration: int
    data: bytes
    key: bool = True


class Playout:
    """Turns the gate's items into timed packets, with slate and silence where they are covered.

    A file keeps the source's positions. Live, each connection carries on where the last one ended.
    """

    def __init__(self, layout: TrackLayout, live: bool, start_s: float = 0.0) -> None:
        self.end_s = self._head_s = start_s
        self._live = live
        self._slate_frames = 0
        self._slate: tuple[bytes, ...] = ()
        self._reason = UNJUDGED
        self._entry_s: float | None = None  # of the key that the source's video resumed with; None on slate
        self._erasers: dict[int, bytes] = {}
        self._ends_s: dict[int, float] = {}
        self._last_pts: dict[int, int] = {}
        self._silent: set[int] = set()
        self._decode_times: list[int] = []
        self._last_dts: int | None = None
        self.layout = layout
        self.connect(replace(layout, continues=False))

    def connect(self, layout: TrackLayout) -> None:
        """Takes each track layout.

        Sound tracks that it lacks go on in silence, since players wait for them.
        """
        spare = self.layout.tracks[len(layout.tracks) :]
        tracks = (*layout.tracks, *(track for track in spare if track.kind == "audio"))
        self.layout = replace(layout, tracks=tracks, continues=False)
        if not layout.continues:
            self._video_format = layout.video_format
            self._offset_s = None if self._live else 0.0
            self._entry_s, self._slate = None, ()
            self._erasers.clear()
        self._own_tracks = len(layout.tracks)
        sounds = (number for number, track in enumerate(tracks, 1) if track.kind == "audio")
        self._ends_s = {number: self._ends_s.get(number, self.end_s) for number in sounds}

    def play(self, items: Iterable[MediaPacket | CoveredPicture]) -> list[TimedPacket]:
        packets = []
        for item in items:
            if isinstance(item, CoveredPicture):
                packets += self._cover(
                    self._place(item.position_s), item.duration_s, item.reason, item.video_format
                )
            elif item.track == VIDEO:
                packets += self._video(item)
            elif self._offset_s is not None and (self._entry_s is not None or not self._live):
                packets += self._side_packets(item, item.position_s + self._offset_s)
        return packets

    def idle(self, reason: str, duration_s: float) -> list[TimedPacket]:
        """Returns slate and silence for this long, to the nearest frame.

        The source then carries on from there.
        """
        frame_s = min(max(self.layout.frame_s, 1 / 60), 1 / 5)
        packets = []
        for _ in range(round(duration_s / frame_s)):
            packets += self._cover(self.end_s, frame_s, reason, self._video_format)
            self._offset_s = None
        return packets

    def _place(self, position_s: float) -> float:
        if self._offset_s is None:
            self._offset_s = self.end_s - position_s
        return position_s + self._offset_s

    def _video(self, item: MediaPacket) -> list[TimedPacket]:
        time_s = self._place(item.position_s)
        data = item.data
        if self._entry_s is None and item.key:
            self._entry_s, self._slate = time_s, ()
            data = as_entry(self._video_format.codec, data)
        if self._entry_s is not None and time_s < self._entry_s:
            return []
        too_late = (
            self._last_dts is not None and round(time_s * _TICKS_PER_S) <= self._last_dts + item.reorder
        )
        if self._entry_s is None or too_late:
            return self._cover(time_s, item.duration_s, self._reason, self._video_format)
        self._reason = UNJUDGED
        picture = self._picture(time_s, item.duration_s, data, item.key, item.reorder)
        packets = []
        for track in self._ends_s if self._live else ():
            packets += self._silence_until(track, time_s - _DEAD_TRACK_S * (track <= self._own_tracks))
        return [*packets, picture]

    def _cover(
        self, time_s: float, duration_s: float, reason: str, video_format: VideoFormat
    ) -> list[TimedPacket]:
        self._entry_s, self._reason, self._video_format = None, reason, video_format
        if time_s < self._head_s:
            return []
        frames = slate(video_format, reason, round(self.layout.frame_s, 6))
        if frames is not self._slate:
            self._slate, self._slate_frames = frames, 0
        index = self._slate_frames % len(frames)
        self._slate_frames += 1
        erasers = [
            timed for track, data in self._erasers.items() for timed in self._timed(track, time_s, 0, data)
        ]
        self._erasers.clear()
        picture = self._picture(time_s, duration_s, frames[index], index == 0)
        silences = [packet for track in self._ends_s for packet in self._silence_until(track, time_s)]
        return [*erasers, *silences, picture]

    def _picture(
        self, time_s: float, duration_s: float, data: bytes, key: bool, reorder: int = 0
    ) -> TimedPacket:
        """Returns a video packet with a decoding time of our own.

        Sources' decoding times are unreliable. Ours are the presentation times, sorted and delayed.
        """
        pts, duration = round(time_s * _TICKS_PER_S), round(duration_s * _TICKS_PER_S)
        times = self._decode_times
        if (missing := reorder - len(times)) > 0:
            limit = min([pts, *times])
            step = duration if self._last_dts is None else (limit - self._last_dts) // (missing + 1)
            times[:] = sorted([*times, *(limit - step * count for count in range(1, missing + 1))])
        dts = self._last_dts = heapq.heappushpop(times, pts)
        if time_s >= self._head_s:
            self._head_s, self.end_s = time_s + 0.001, time_s + max(duration_s, 0.002)
        return TimedPacket(VIDEO, pts, dts, duration, data, key)

    def _side_packets(self, item: MediaPacket, time_s: float) -> list[TimedPacket]:
        track = item.track
        if track not in self._ends_s:
            if blank := eraser(self.layout.tracks[track - 1].codec, item.data):
                self._erasers[track] = blank
            return self._timed(track, time_s, item.duration_s, item.data)
        if not item.data:
            return self._silence_until(track, time_s + 1.25 * item.duration_s)
        gap_s = time_s - self._ends_s[track]
        if track in self._silent and gap_s < -item.duration_s / 2:
            return []
        filled = track in self._silent or gap_s > _AUDIBLE_GAP_S
        packets = self._silence_until(track, time_s + item.duration_s / 4) if filled else []
        self._silent.discard(track)
        self._ends_s[track] = max(self._ends_s[track], time_s + item.duration_s)
        return [*packets, *self._timed(track, time_s, item.duration_s, item.data)]

    def _silence_until(self, track: int, until_s: float) -> list[TimedPacket]:
        data, duration_s = silence(self.layout.tracks[track - 1])
        packets = []
        while self._ends_s[track] + duration_s <= until_s:
            packets += self._timed(track, self._ends_s[track], duration_s, data)
            self._ends_s[track] += duration_s
            self._silent.add(track)
        return packets

    def _timed(self, track: int, time_s: float, duration_s: float, data: bytes) -> list[TimedPacket]:
        """Returns a packet of sound or subtitles, if it can be placed.

        Muxers refuse times that go back. Sound that does is dropped, and a cue is moved.
        """
        pts = round(time_s * _TICKS_PER_S)
        earliest = self._last_pts.get(track, -math.inf) + _TICKS_PER_S // 1000
        if pts < earliest and track in self._ends_s:
            return []
        pts = self._last_pts[track] = int(max(pts, earliest))
        return [TimedPacket(track, pts, pts, round(duration_s * _TICKS_PER_S), data)]
