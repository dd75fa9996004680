"""Tells which of a live connection's pictures can be believed, and when the connection is past saving."""

import logging
import math
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

import av
import av.logging

from filterd.core.errors import SourceError
from filterd.ingest.demuxer import DemuxedPacket
from filterd.ingest.opening import TIMED_OUT

_TOLERATED = 2  # damaged pictures between two key frames
_REORDERED = 16
_FIRST_KEY_S = 150.0  # some cameras send a key frame once a minute


class ConnectionHealth:
    """Follows the damage to one live connection's video.

    A decoder patches damage with older pictures, and may then show a scene that is long over. So after a
    loss, a damaged key frame or repeated damage, no picture counts until the next key frame. `fault` says why
    to connect again: the codec may have changed, which only a new session would tell.
    """

    def __init__(self, patience_s: float, over_udp: bool) -> None:
        self.fault: str | None = None
        self._over_udp = over_udp
        self._patience_s = patience_s
        self._wait_s = _FIRST_KEY_S
        self._give_up_s = math.inf
        self._believed_s = -math.inf
        self._damaged = 0.0
        self._keys: deque[int | None] = deque(maxlen=_REORDERED)  # the latest key packets' stamps

    def watch(self, packets: Iterator[DemuxedPacket]) -> Iterator[DemuxedPacket]:
        """Passes packets on in the reading thread. Raises `SourceError` when it is time to connect again."""
        asked_s = keyed_s = time.monotonic()
        for demuxed in _marking_missed(packets) if self._over_udp else packets:
            if self.fault:
                raise SourceError(self.fault)
            # FFmpeg answers its first timeout with the stale packet that it still holds.
            if (now_s := time.monotonic()) - asked_s > self._patience_s:
                raise SourceError(TIMED_OUT)
            if demuxed.is_video and demuxed.packet.is_keyframe:
                keyed_s = now_s
            # A loop that has fallen behind decodes nothing before the next key frame, so it would never tell.
            if now_s - max(keyed_s, self._believed_s) > 2 * self._wait_s:
                raise SourceError("no key frame has come")
            yield demuxed
            asked_s = time.monotonic()

    def packet(self, packet: av.Packet[Any]) -> None:
        """Takes each video packet before it is decoded."""
        if packet.is_corrupt and self._over_udp:
            self._damaged = math.inf
            self._keys.clear()
        elif packet.is_keyframe:  # under intra-refresh only packets are marked, never frames
            self._keys.append(packet.pts)
        now_s = time.monotonic()
        self._give_up_s = min(self._give_up_s, now_s + self._wait_s)
        if now_s > self._give_up_s:
            self.fault = "its video cannot be decoded: it is damaged, or the codec has changed"

    def failed(self) -> None:
        """Notes that the latest packet could not be decoded."""
        self._damaged += 1

    def believes(self, frame: av.VideoFrame, after_gap: bool) -> bool:
        """Takes each decoded frame, and returns whether it can be trusted."""
        if frame.pts in self._keys:
            self._keys.remove(frame.pts)
            self._damaged = math.inf if frame.is_corrupt else 0
        else:
            self._damaged += math.inf if after_gap else frame.is_corrupt
        if believed := self._damaged <= _TOLERATED:
            self._believed_s = time.monotonic()
            self._wait_s, self._give_up_s = self._patience_s, math.inf
        return believed

    def skip(self) -> None:
        """Notes that we left packets out, so the time since the last one is not the source's fault."""
        self._give_up_s = math.inf


def _marking_missed(packets: Iterator[DemuxedPacket]) -> Iterator[DemuxedPacket]:
    """Marks the video packet that follows a loss of RTP over UDP as corrupt.

    Decoders overlook most lost datagrams, and FFmpeg tells of them only in its log.
    """
    logging.getLogger("libav").handlers = [logging.NullHandler()]
    logging.getLogger("libav").propagate = False  # its lines may hold a URL
    av.logging.set_level(av.logging.WARNING)
    av.logging.set_skip_repeated(False)
    with av.logging.Capture() as lines:
        for demuxed in packets:
            if demuxed.is_video:
                demuxed.packet.is_corrupt |= any(line.startswith("RTP: missed") for *_, line in lines)
                lines.clear()
            yield demuxed
