"""Keeps a stream's inbox filled from any source but WebRTC, reconnecting for ever."""

import logging
import math
import time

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

    What came in while the source was being opened is `behind_s` old, and is hurried until that is made up.
    """

    # A little fast, so that a server whose clock runs ahead of ours builds up no delay.
    _SPEED = 1.001
    _HURRIED_SHARE = 0.75
    _MOST_BEHIND_S = 6.0

    def __init__(self, behind_s: float = 0.0) -> None:
        self._behind_s = min(behind_s, self._MOST_BEHIND_S)
        self._due_s = -math.inf
        self._stamp_s = -math.inf

    def due_s(self, stamp_s: float | None, now_s: float) -> float:
        """Returns the monotonic time at which a packet with this timestamp is to be judged."""
        if stamp_s is not None:
            step_s = stamp_s - self._stamp_s
            if not -1 < step_s < LIVE_JUMP_S:
                self._stamp_s = stamp_s
            elif step_s > 0:
                self._stamp_s = stamp_s
                gained_s = min(self._behind_s, self._HURRIED_SHARE * step_s)
                self._behind_s -= gained_s
                self._due_s += (step_s - gained_s) / self._SPEED
        self._due_s = max(self._due_s, now_s)
        return self._due_s


class SourceReader:
    """Reads one stream's packets into its inbox, and connects again when the source fails.

    It runs on a thread of its own until the inbox closes or the video ends.
    """

    def __init__(self, settings: StreamSettings, inbox: Inbox, playhead: Playhead) -> None:
        self._settings = settings
        self._inbox = inbox
        self._playhead = playhead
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
            status = self._connection(self._playhead.resume_s() if status else self._playhead.end_s)
            if status and status.status == "ended":
                self._active_s = math.inf
                return
            if status:
                self._inbox.closed.wait(backoff.after(time.monotonic() - began_s))

    def _connection(self, start_s: float) -> Status | None:
        source = None
        try:
            source = Source(
                self._settings,
                start_s,
                self._timeout_s,
                max_height=self._settings.max_height,
                stop=self._inbox.closed,
            )
            self._read(source)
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

    def _read(self, source: Source) -> None:
        inbox = self._inbox
        pacer = Pacer(time.monotonic() - self._active_s if self._settings.scheme else 0.0)
        seen_video_s = time.monotonic()
        for demuxed in source.packets():
            now_s = due_s = self._active_s = time.monotonic()
            is_video = demuxed is not None and demuxed.is_video
            if is_video:
                seen_video_s = now_s
            elif now_s - seen_video_s > 2 * self._timeout_s:
                raise SourceError("the source has stopped sending video")
            if self._paced:
                stamp_s = (
                    demuxed.seconds(demuxed.packet.dts or demuxed.packet.pts)
                    if demuxed and is_video
                    else None
                )
                due_s = pacer.due_s(stamp_s, now_s)
                while (inbox.full or due_s - time.monotonic() > _READ_AHEAD_S) and not inbox.closed.wait(0.5):
                    pass
            if inbox.closed.is_set():
                return
            size, is_key = (
                (demuxed.packet.size, is_video and demuxed.packet.is_keyframe) if demuxed else (0, False)
            )
            inbox.put(Arrival(source, demuxed, size, due_s, is_video, is_key))
