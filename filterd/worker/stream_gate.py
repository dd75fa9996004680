"""A stream's gate inside its worker. It exists only while somebody watches."""

import logging
import math
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import pairwise
from typing import Literal

from filterd.analysis.genres import PREFIX
from filterd.analysis.speech import Hearing
from filterd.delivery.channel import Viewing
from filterd.engine.analyzer import Analyzer
from filterd.gate.gate import ALLOW, Gate
from filterd.gate.items import GateItem, TrackLayout
from filterd.gate.plan import live_output_format
from filterd.ingest.source import Chunk, Source
from filterd.policy.judge import Judge
from filterd.policy.mutes import MuteRecord
from filterd.worker.inbox import Arrival, Connection
from filterd.worker.messages import GateControl, GateOutput, StartStream

log = logging.getLogger(__name__)

_BATCH_S = 0.15  # fewer and larger messages cost less, but WebRTC and conversations need each frame on time
_RETRY_S = 5.0


class StreamGate:
    """Runs a `Gate` for each of a stream's connections, and sends the daemon what leaves it.

    A looped file's gates overlap, while one's end is being judged. With a `profile_judge`, its blocks come
    on top of the stream's own, and neither an adult's allow nor the mode `monitor` lifts them.
    """

    def __init__(
        self,
        start: StartStream,
        analyzer: Analyzer,
        send: Callable[[GateOutput], None],
        gate_control: Callable[[], GateControl],
        profile_judge: Judge | None = None,
    ) -> None:
        self._gate_control, self._profile_judge = gate_control, profile_judge
        self._stream_lifted = False
        self._key, self._settings, self._analyzer, self._send = start.key, start.settings, analyzer, send
        self._viewing: Viewing | None = None
        self._connection: Connection | None = None
        self._gates: list[
            tuple[Gate, list[GateItem]]
        ] = []  # each with what it has let out and we have not sent
        self._newest_s = self._sent_s = self._failed_s = -math.inf

    @property
    def _mode(self) -> Literal["hold", "react", "monitor"]:
        """The stream's mode, or `hold` where a policy needs that. A word is known only once it is over."""
        mode, judges = self._settings.mode, filter(None, (self._analyzer.judge, self._profile_judge))
        holds = self._profile_judge if mode == "monitor" else any(judge.listens for judge in judges)
        return "hold" if holds else mode

    @property
    def mute_records(self) -> list[MuteRecord]:
        return [record for judge in self._judges() for record in judge.mute_records]

    @property
    def held_s(self) -> float:
        """How long video is held under the present policy. Nothing is held while nobody watches."""
        if not self._viewing or self._mode != "hold":
            return 0.0
        judges = filter(None, (self._analyzer.judge, self._profile_judge))
        return max(self._settings.delay_s or 0, *(judge.policy.delay_s for judge in judges))

    @property
    def judged_until(self) -> float:
        return min(judge.judged_until for judge in self._judges())

    def reason_at(self, position_s: float) -> str | None:
        """Returns the reason for a slate at this position. During a curfew, it is that and not the genre."""
        for judge in self._judges():
            if reason := judge.reason_at(position_s):
                return (reason.startswith(PREFIX) and judge.policy.rules.curfew(datetime.now(UTC))) or reason
        return None

    def _judges(self) -> list[Judge]:
        if self._profile_judge is None:
            return [self._analyzer.judge]
        lifted = self._stream_lifted or self._settings.mode == "monitor"
        return [self._profile_judge] if lifted else [self._profile_judge, self._analyzer.judge]

    @property
    def _override(self) -> str | None:
        override = self._gate_control().override
        return None if self._profile_judge and override == ALLOW else override

    def feed(self, arrival: Arrival, chunk: Chunk) -> None:
        """Passes a chunk to the gate. Call it after the judge has weighed the chunk's pictures."""
        self._follow_gate_control()
        if self._viewing is None or chunk.position_s < self._failed_s + _RETRY_S:
            return
        try:
            with self._analyzer.context.costs.of("gate"):
                self._feed(arrival.connection, chunk)
        except Exception:  # the analysis goes on, and viewers get the slate
            log.exception("a stream's gate failed")
            self._gates, self._connection, self._failed_s = [], None, chunk.position_s

    def feed_sound(self, arrival: Arrival, position_s: float, hearing: Hearing | None) -> None:
        """Passes WebRTC's sound to the gate."""
        if arrival.connection is self._connection:
            self._gates[-1][0].feed_sound(arrival.payload, position_s, hearing)

    def interrupt(self) -> None:
        """Finishes the open gates. Call it after the analyzer's `interrupt`, so that the judge has settled.

        Packets may be missing from here, so a new gate takes over.
        """
        self._follow_gate_control()
        while self._gates:
            self._retire()
        self._connection = None

    def _follow_gate_control(self) -> None:
        gate_control = self._gate_control()
        if gate_control.viewing != self._viewing:
            self._viewing, self._gates, self._connection = gate_control.viewing, [], None
        self._stream_lifted = gate_control.override == ALLOW
        for gate, _ in self._gates:
            gate.override, gate.delay_s, gate.mode = self._override, self.held_s, self._mode

    def _feed(self, connection: Connection, chunk: Chunk) -> None:
        if connection is not self._connection:
            self._open(connection)
        self._newest_s = chunk.pictures[-1].position_s if chunk.pictures else self._newest_s
        for gate, items in self._gates:
            items += gate.feed(chunk) if gate is self._gates[-1][0] else gate.advance(self._newest_s)
        while len(self._gates) > 1 and not self._gates[0][0].holds_pictures:
            self._retire()
        items = self._gates[0][1]
        batch_s = _BATCH_S if self._mode == "hold" and not self._settings.publish else 0.0
        if items and (isinstance(items[0], TrackLayout) or self._newest_s >= self._sent_s + batch_s):
            self._flush(items)

    def _open(self, connection: Connection) -> None:
        assert self._viewing
        settings = self._settings
        gate = Gate(
            connection if isinstance(connection, Source) else None,
            self,
            live_output_format(settings, self._viewing.codec),
            self.held_s,
            self._mode,
        )
        gate.override = self._override
        self._gates.append((gate, []))
        self._connection = connection

    def _retire(self) -> None:
        gate, items = self._gates.pop(0)
        self._flush([*items, *gate.finish()])

    def _flush(self, items: list[GateItem]) -> None:
        """Sends the items, and begins a new message at each layout."""
        starts = [n for n, item in enumerate(items) if not n or isinstance(item, TrackLayout)]
        if self._viewing:
            for start, end in pairwise([*starts, len(items)]):
                self._send(GateOutput(self._key, self._viewing.number, tuple(items[start:end])))
        items.clear()
        self._sent_s = self._newest_s
