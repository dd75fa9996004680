"""Keeps a stream's inbox filled from any source but WebRTC, reconnecting for ever."""

import logging
import math
import time
from collections.abc import Callable

from filterd.config import StreamSettings
from filterd.core.errors import SourceError
from filterd.core.events import Status
from filterd.core.network import Backoff
from filterd.ingest.source import Source
from filterd.ingest.timestamps import LIVE_JUMP_S
from filterd.worker.inbox import Arrival, Inbox, Playhead

log = logging.getLogger(__name__)

CLOSED = "the source closed the connection"
_PACED_SCHEMES = ("", "http", "https")
_READ_AHEAD_S = 10.0
_SEGMENT_WAIT_S = 30.0  # a live playlist is silent for as long as its segments last
_HANG_S = 60.0


class Pacer:
    """Spreads video that comes in bursts, as files and HLS do, over the time that it lasts.

    `played_s` is the length of the video so far.
    """

    # A little fast, so that a server whose clock runs ahead of ours builds up no delay.
    _SPEED = 1.001

    def __init__(self) -> None:
        self.played_s = 0.0
        self._due_s = -math.inf
        self._stamp_s = -math.inf

    def due_s(self, stamp_s: float | None, now_s: float, at_once: bool = False) -> float:
        """Returns the monotonic time at which a packet with this timestamp is to be judged."""
        if stamp_s is not None:
            step_s = stamp_s - self._stamp_s
            if not -1 < step_s < LIVE_JUMP_S:
                self._stamp_s = stamp_s
            elif step_s > 0:
                self._stamp_s = stamp_s
                self.played_s += step_s
                self._due_s += 0 if at_once else step_s / self._SPEED
        self._due_s = max(self._due_s, now_s)
        return self._due_s


class HeadStart:
    """The start of a server's backlog, which is judged at full speed.

    It makes up for the time that opening took, and from the first key frame on fills a viewer's gate.
    Of a backlog whose length is known, half is kept against gaps between segments.
    """

    _MOST_S = 6.0  # for the opening, and again for the wait for a key frame
    _SPARE_S = 0.3  # for reordered frames, and the gate's batches

    def __init__(self, opening_s: float, backlog_s: float) -> None:
        self._opening_s, self._most_held_s = min(opening_s, self._MOST_S), backlog_s / 2
        self._key_s, self._lasts = self._MOST_S, True

    def lasts(self, played_s: float, is_key: bool, held_s: float) -> bool:
        """Returns whether a packet belongs to it. `held_s` is the gate's delay, if anybody watches."""
        self._key_s = min(self._key_s, played_s) if is_key else self._key_s
        filling_s = min(held_s + self._SPARE_S, self._most_held_s) if held_s else 0
        self._lasts &= played_s <= self._opening_s + self._key_s + filling_s
        return self._lasts


class SourceReader:
    """Reads one stream's packets into its inbox, and connects again when the source fails.

    It runs on a thread of its own until the inbox closes or the video ends.
    """

    def __init__(
        self, settings: StreamSettings, inbox: Inbox, playhead: Playhead, held_s: Callable[[], float]
    ) -> None:
        self._settings = settings
        self._inbox = inbox
        self._playhead, self._held_s = playhead, held_s
        self._paced = settings.scheme in _PACED_SCHEMES
        self._timeout_s = max(settings.timeout_s, _SEGMENT_WAIT_S) if self._paced else settings.timeout_s
        self._active_s = time.monotonic()

    @property
    def hangs(self) -> bool:
        """Whether FFmpeg has ignored its timeouts. Only the end of the process frees such a thread."""
        return time.monotonic() - self._active_s > _HANG_S + 4 * self._timeout_s

    def run(self) -> None:
        backoff = Backoff()
        status: Status | None = Status("connecting")
        while not self._inbox.closed.is_set():
            began_s = self._active_s = time.monotonic()
            status = self._connection(
                self._playhead.resume_s() if status else self._playhead.end_s, not status
            )
            if status and status.status == "ended":
                self._active_s = math.inf
                return
            if status:
                self._inbox.closed.wait(backoff.after(time.monotonic() - began_s))

    def _connection(self, start_s: float, is_repeat: bool) -> Status | None:
        source = None
        try:
            source = Source(
                self._settings,
                start_s,
                self._timeout_s,
                max_height=self._settings.max_height,
                stop=self._inbox.closed,
            )
            self._read(source, is_repeat)
            # The loop may still be decoding, and only then is it known whether there were pictures.
            self._inbox.settle(None)
            status = self._status_at_end(source, start_s)
        except SourceError as error:
            status = Status("offline", str(error))
        except Exception as error:
            log.error("reading failed with %s", type(error).__name__)  # its text may hold the URL
            status = Status("offline", "the source cannot be read")
        self._inbox.settle(status)
        if source:
            source.close()
        return status

    def _status_at_end(self, source: Source, start_s: float) -> Status | None:
        if self._settings.scheme and not (self._paced and source.demuxer.finite):
            return Status("offline", CLOSED)
        if not self._settings.loop:
            return Status("ended")
        return None if source.end_s > start_s else Status("offline", "it has no pictures")

    def _read(self, source: Source, is_repeat: bool) -> None:
        """Reads a connection to its end. Where a film is repeated, the gate is still full of its end."""
        inbox = self._inbox
        pacer, head_start = Pacer(), HeadStart(time.monotonic() - self._active_s, source.demuxer.backlog_s)
        is_served = self._paced and bool(self._settings.scheme)
        seen_video_s = time.monotonic()
        for demuxed in source.packets():
            now_s = due_s = self._active_s = time.monotonic()
            is_video = demuxed is not None and demuxed.is_video
            if is_video:
                seen_video_s = now_s
            elif now_s - seen_video_s > 2 * self._timeout_s:
                raise SourceError("the source has stopped sending video")
            size, is_key = (
                (demuxed.packet.size, is_video and demuxed.packet.is_keyframe) if demuxed else (0, False)
            )
            at_once = is_served and head_start.lasts(
                pacer.played_s, is_key, 0 if is_repeat else self._held_s()
            )
            if self._paced:
                stamp_s = (
                    demuxed.seconds(demuxed.packet.dts or demuxed.packet.pts)
                    if demuxed and is_video
                    else None
                )
                due_s = pacer.due_s(stamp_s, now_s, at_once)
                while (inbox.full or due_s - time.monotonic() > _READ_AHEAD_S) and not inbox.closed.wait(0.5):
                    pass
            if inbox.closed.is_set():
                return
            inbox.put(Arrival(source, demuxed, size, due_s, is_video, is_key, at_once))
            if at_once and is_video:
                inbox.settle(None)  # or the queue would be taken for overload
