"""Lets held video out: copied while that is safe, else encoded again, and covered where it is blocked."""

import math
from collections.abc import Callable, Iterator

from filterd.core.events import UNJUDGED
from filterd.gate.encoder import EncoderRun
from filterd.gate.hold import Hold
from filterd.gate.items import VIDEO, CoveredPicture, MediaPacket
from filterd.gate.nal import as_entry
from filterd.gate.plan import OutputFormat


class Splicer:
    """Takes video out of a hold, and joins copied, encoded and covered runs of it.

    A packet is copied only if every one since its key was, so it refers to no withheld picture.
    """

    def __init__(self, hold: Hold, output: OutputFormat, reason_at: Callable[[float], str | None]) -> None:
        self._hold, self._output, self._reason_at = hold, output, reason_at
        self._head_s = -math.inf  # the latest position put out
        self._entry_s: float | None = None  # where copying began; None while not copying
        self._key_s = -math.inf
        self._cut_s = -math.inf  # of the packet that ended the copying
        self._covering = UNJUDGED if output.live else None
        self._run: EncoderRun | None = None

    def release(self, until_s: float) -> Iterator[MediaPacket | CoveredPicture]:
        """Yields everything up to and including this position, and more if the hold overflows."""
        hold = self._hold
        while True:
            while hold.pictures and hold.pictures[0].position_s <= self._head_s:
                hold.pop_picture()
            if self._entry_s is None:
                self._skip_to_key()
            queue = hold.pictures if self._entry_s is None else hold.packets
            if not queue or (queue[0].position_s > until_s and not hold.overflowing):
                return
            yield from self._next_picture() if self._entry_s is None else self._next_packet(self._entry_s)

    def end_run(self) -> list[MediaPacket]:
        run, self._run = self._run, None
        return run.encode(None) if run else []

    def _skip_to_key(self) -> None:
        hold, packets = self._hold, self._hold.packets
        while packets and (hold.overflowing or not packets[0].key or packets[0].position_s <= self._head_s):
            hold.pop_packet()

    def _next_packet(self, entry_s: float) -> list[MediaPacket]:
        packet = self._hold.packets[0]
        if packet.position_s < entry_s:  # it leads the key, and may refer to what came before it
            self._hold.pop_packet()
            return []
        reason = self._reason_at(packet.position_s)
        overdue = packet.position_s > self._head_s > self._key_s + self._output.key_gap_s and not packet.key
        # Copying it would skip the pictures shown before it. Live, their pixels were not kept.
        skips = not self._output.live and self._hold.precedes_uncopyable()
        if reason or overdue or skips or not packet.copyable:
            self._entry_s, self._covering, self._cut_s = None, reason, packet.position_s
            return []
        return [self._copy(packet.data)]

    def _next_picture(self) -> list[MediaPacket | CoveredPicture]:
        hold = self._hold
        picture = hold.pictures[0]
        reason = self._reason_at(picture.position_s)
        key = hold.packets[0] if hold.packets else None
        if not reason and key and key.copyable and key.position_s == picture.position_s:
            self._entry_s, self._covering = key.position_s, None
            return [*self.end_run(), self._copy(as_entry(picture.video_format.codec, key.data))]
        hold.pop_picture()
        self._head_s = picture.position_s
        if not reason and (not picture.needs_encoding or picture.position_s < self._cut_s):
            reason = self._covering
        if not reason and not picture.pixels and not self._run:
            reason = UNJUDGED
        self._covering = reason
        if reason:
            return [
                *self.end_run(),
                CoveredPicture(picture.position_s, picture.duration_s, reason, picture.video_format),
            ]
        if not picture.pixels:
            return []
        ended = [] if self._run and self._run.takes(picture.pixels, picture.video_format) else self.end_run()
        self._run = self._run or EncoderRun(picture.pixels, picture.video_format, self._output.live)
        return [*ended, *self._run.encode(picture.pixels)]

    def _copy(self, data: bytes) -> MediaPacket:
        packet = self._hold.pop_packet()
        self._head_s = max(self._head_s, packet.position_s)
        if packet.key:
            self._key_s = packet.position_s
        return MediaPacket(VIDEO, packet.position_s, packet.duration_s, data, packet.key, packet.reorder)
