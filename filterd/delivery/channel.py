"""One stream's gated output while somebody watches it.

A channel lives outside the worker, so that viewers get an unbroken programme of slate when the worker has
died.
"""

import asyncio
import itertools
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from filterd.core.events import UNJUDGED
from filterd.gate.hls import Segmenter
from filterd.gate.items import VIDEO, CoveredPicture, GateItem, MediaPacket, TrackLayout, VideoFormat
from filterd.gate.mux import TransportSlice, TransportStream
from filterd.gate.playout import Playout, TimedPacket
from filterd.gate.sound_encoder import STEREO
from filterd.state.streams import ForcedVerdict

MAX_BEHIND_S = 10.0
LINGER_S = 20.0
UNKNOWN_LAYOUT = TrackLayout(VideoFormat(), (STEREO,))
_TICK_S = 0.1
_HLS_ASKS_WITHIN_S = 5.0
_START_S = 10.0  # leaves room for decoding times ahead of the first picture
_LAYOUT_WAITS_S = {"connecting": 3.0, "live": 8.0}  # players keep the codec and tracks that they see first
_PAUSE_S = 3.0  # a live stream's pause is left to the player for so long, as the worker will tell of a stall
_MAX_AHEAD_S = 20.0
_MAX_WAITING = 500
_viewings = itertools.count()


@dataclass(frozen=True, slots=True)
class Viewing:
    """A request to a worker for gated video from here on. `codec` is set once viewers are playing one."""

    number: int
    codec: str | None = None


@dataclass(frozen=True, slots=True)
class OutputBatch:
    """A moment of the programme, as packets and as a transport stream. All viewers share it."""

    layout: TrackLayout
    packets: list[TimedPacket]
    data: bytes
    made_s: float


class ViewerQueue:
    """One viewer's queue. It ends, rather than grows, when the viewer falls behind."""

    def __init__(self, backlog: list[bytes]) -> None:
        self.backlog = backlog
        self.ended = self.overrun = False
        self._batches: deque[OutputBatch] = deque()
        self._filled = asyncio.Event()

    def put(self, batch: OutputBatch) -> None:
        if self._batches and batch.made_s - self._batches[0].made_s > MAX_BEHIND_S:
            self.overrun = True
            self.end()
        if not self.ended:
            self._batches.append(batch)
            self._filled.set()

    def end(self, at_once: bool = True) -> None:
        self.ended = True
        if at_once:
            self._batches.clear()
        self._filled.set()

    async def take(self) -> OutputBatch | None:
        """Waits for the next batch, and returns None once the queue has ended."""
        if not self._batches and not self.ended:
            self._filled.clear()
            await self._filled.wait()
        return self._batches.popleft() if self._batches else None


class _ChannelOutput:
    """A channel's playout and muxer. A slate takes a moment to encode, so they run off the event loop."""

    def __init__(self, layout: TrackLayout) -> None:
        self.playout = Playout(layout, live=True, start_s=_START_S)
        self._versions = itertools.count()
        self._stream = TransportStream(layout, next(self._versions))

    def connect(self, layout: TrackLayout) -> list[TransportSlice] | None:
        """Takes a new layout. If the tracks change, returns the end of the old transport stream."""
        tracks = self.playout.layout.tracks
        self.playout.connect(layout)
        if self.playout.layout.tracks == tracks:
            return None
        old, self._stream = self._stream, TransportStream(self.playout.layout, next(self._versions))
        return old.close()

    def play(
        self, items: Sequence[GateItem], reason: str, idle_s: float
    ) -> tuple[list[TimedPacket], list[TransportSlice]]:
        packets = self.playout.play(item for item in items if not isinstance(item, TrackLayout))
        packets += self.playout.idle(reason, idle_s)
        return packets, self._stream.mux(packets)

    def close(self) -> list[TransportSlice]:
        return self._stream.close()


class Channel:
    """One stream's gated programme, which all its viewers share.

    `renewed` is called when there is a new `viewing`. `state` gives the stream's status, and a reason for the
    slate. If the channel `may_end`, the programme ends with its source. Otherwise the slate follows.
    """

    def __init__(
        self, renewed: Callable[[], None], state: Callable[[], tuple[str, str]], expected: TrackLayout
    ) -> None:
        self.layout = expected
        self.queues: set[ViewerQueue] = set()
        self.started = asyncio.Event()
        # Players may outlast a channel, and must never be given one number for two segments.
        self.segmenter = Segmenter(first_number=int(2 * time.time()))
        self.viewing = Viewing(next(_viewings))
        self._renewed, self._state = renewed, state
        self._waiting: deque[Sequence[GateItem]] = deque()
        self._arrived = asyncio.Event()
        self._runs_out_s = self._pause_s = 0.0
        self._closed = self.may_end = False
        self._codec: str | None = None
        self._forced: ForcedVerdict | None = None
        self._withdrawn: str | None = None
        self.keep()

    def force(self, forced: ForcedVerdict | None) -> None:
        """Takes an adult's verdict. A block, and the end of an allow, also take back what was let out."""
        before, self._forced = self._forced, forced
        if forced != before and forced and forced.verdict == "block":
            self.withdraw(forced.reason)
        elif forced != before and before and before.verdict == "allow":
            self.withdraw(UNJUDGED)

    def withdraw(self, reason: str) -> None:
        """Takes back the segments that are kept: viewers who come from now on get slate in their place."""
        self.segmenter.withdraw(reason)
        self._withdrawn = reason

    async def segment(self, number: str) -> bytes | None:
        """Returns the HLS segment with this number, or its slate if it was withdrawn, or None."""
        for kept in self.segmenter.segments:
            if str(kept.number) == number:
                return await asyncio.to_thread(kept.slate, kept.withdrawn) if kept.withdrawn else kept.data
        return None

    def keep(self) -> None:
        """Keeps the channel open for a while after a request, since an HLS player has no connection."""
        self._wanted_until_s = time.monotonic() + LINGER_S

    @property
    def is_watched(self) -> bool:
        """Whether a viewer is connected, or an HLS player has just asked for something."""
        return bool(self.queues) or time.monotonic() < self._wanted_until_s - LINGER_S + _HLS_ASKS_WITHIN_S

    @contextmanager
    def subscribe(self) -> Iterator[ViewerQueue]:
        """Yields a new viewer's queue, which is filled until the block ends."""
        queue = ViewerQueue(self.segmenter.since_key)
        if self._closed:
            queue.end()
        self.queues.add(queue)
        try:
            yield queue
        finally:
            self.queues.remove(queue)

    def deliver(self, viewing: int, items: Sequence[GateItem]) -> None:
        """Takes what has left the worker's gate. A `TrackLayout` comes only at the head of the items."""
        if len(self._waiting) >= _MAX_WAITING:
            self._renew()
        if viewing == self.viewing.number:
            self._waiting.append(items)
            self._arrived.set()

    async def run(self) -> None:
        """Plays the programme until nobody has watched for a while."""
        try:
            programme = await self._start()
            while self.queues or time.monotonic() < self._wanted_until_s:
                await self._wait(_TICK_S)
                if self.may_end and not (self._waiting or self._closed) and self._state()[0] == "ended":
                    self._finish(programme)
                if self._closed:
                    self._waiting.clear()
                    continue
                items = self._waiting.popleft() if self._waiting else ()
                if items and isinstance(items[0], TrackLayout):
                    items = self._connect(programme, items[0], items)
                await self._play(programme, items, self._idle_s() if not self._waiting else 0)
        finally:
            self.close()

    def close(self) -> None:
        self._closed = True
        self.started.set()
        for queue in self.queues:
            queue.end()

    def _finish(self, programme: _ChannelOutput) -> None:
        self._send([], programme.close())
        self.segmenter.end(programme.playout.end_s, self.layout)
        self._closed = True
        for queue in self.queues:
            queue.end(at_once=False)

    async def _start(self) -> _ChannelOutput:
        began_s = time.monotonic()
        while not self._waiting and time.monotonic() - began_s < _LAYOUT_WAITS_S.get(self._state()[0], 0):
            await self._wait(_TICK_S)
        if self._waiting and isinstance(layout := self._waiting[0][0], TrackLayout):
            self.layout = layout
        self._codec = self.layout.video_format.codec
        programme = await asyncio.to_thread(_ChannelOutput, self.layout)
        while not self.segmenter.can_start:
            await self._play(programme, (), 1.0)
        self._runs_out_s = time.monotonic()
        self.started.set()
        return programme

    async def _wait(self, timeout_s: float) -> None:
        if not self._waiting:
            self._arrived.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout_s):
                    await self._arrived.wait()

    def _renew(self) -> None:
        self.viewing = Viewing(next(_viewings), self._codec)
        self._waiting.clear()
        self._renewed()

    def _connect(
        self, programme: _ChannelOutput, layout: TrackLayout, items: Sequence[GateItem]
    ) -> Sequence[GateItem]:
        if layout.video_format.codec != self._codec:  # no player follows a change of codec
            self._renew()
            return ()
        if (rest := programme.connect(layout)) is not None:
            self._send([], rest)
            self.segmenter.new_tracks()
        self.layout = programme.playout.layout
        return items

    def _idle_s(self) -> float:
        """Returns how much slate is due. This is the only timer, and all that it can put out is slate."""
        late_s = time.monotonic() - self._runs_out_s
        if self._state()[0] == "live" and late_s < self._pause_s:
            return 0.0
        return min(max(late_s, 0), _PAUSE_S + 1)

    async def _play(self, programme: _ChannelOutput, items: Sequence[GateItem], idle_s: float) -> None:
        if any(not isinstance(item, TrackLayout) for item in items):
            idle_s, self._pause_s = 0, _PAUSE_S
            self._runs_out_s = max(self._runs_out_s, time.monotonic() - _TICK_S)
        elif idle_s:
            self._pause_s = 0
        else:
            return
        if self._forced and self._forced.verdict == "block":  # some had left the gate before it was told
            items = _covered(items, self._forced.reason, self.layout.video_format)
        began_s, self._withdrawn = programme.playout.end_s, None
        self._send(*await asyncio.to_thread(programme.play, items, self._state()[1], idle_s))
        if self._withdrawn:  # while these were being played
            self.segmenter.withdraw(self._withdrawn)
        played_s = programme.playout.end_s - began_s
        self._runs_out_s = min(self._runs_out_s + played_s, time.monotonic() + _MAX_AHEAD_S)

    def _send(self, packets: list[TimedPacket], slices: list[TransportSlice]) -> None:
        for piece in slices:
            self.segmenter.add(piece, self.layout)
        batch = OutputBatch(self.layout, packets, b"".join(piece.data for piece in slices), time.monotonic())
        for queue in self.queues:
            queue.put(batch)


def _covered(items: Sequence[GateItem], reason: str, video_format: VideoFormat) -> list[GateItem]:
    return [
        CoveredPicture(item.position_s, item.duration_s, reason, video_format)
        if isinstance(item, MediaPacket)
        else item
        for item in items
        if not isinstance(item, MediaPacket) or item.track == VIDEO
    ]
