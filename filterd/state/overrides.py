"""What an adult has decided over the verdicts: timed overrides, a ban, a chosen policy, and the latch."""

import asyncio
import logging
from collections.abc import Callable, Container
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal

from filterd.core.events import (
    LATCHED,
    NOT_CONTENT,
    OVERRIDE,
    Event,
    Override,
    StreamEvent,
    Verdict,
    format_time,
)
from filterd.core.timeline import TimelineSpan
from filterd.state.override_records import (
    CountedBlock,
    LatchRule,
    OverrideRecord,
    OverrideRecords,
    SuspendedBlock,
)
from filterd.state.streams import ForcedVerdict, StreamStates

log = logging.getLogger(__name__)

MAX_ABSENT = 10_000
NO_LATCH = LatchRule()


@dataclass(slots=True)
class _StreamOverride:
    """A present stream's record, with its latch's rule and the timer that ends its override."""

    record: OverrideRecord
    latch: LatchRule
    identity: str
    in_block: bool = False
    timer: asyncio.TimerHandle | None = None

    @property
    def latched(self) -> bool:
        return self.record.is_latched(self.latch)


class Overrides:
    """The overrides, chosen policies and latches of all streams.

    They are kept on disk, so that a restart lifts nothing. `on_change` passes a change on to the stream's
    gate. A stream that has gone is judged by `absent_latch`.
    """

    def __init__(self, state_dir: Path, states: StreamStates, on_change: Callable[[str], None]) -> None:
        self.absent_latch = NO_LATCH
        self._path = state_dir / "overrides.json"
        self._states, self._on_change = states, on_change
        self._streams: dict[str, _StreamOverride] = {}
        self._configured: dict[str, str] = {}
        self._originals: dict[str, str] = {}
        self._saved = OverrideRecords.load(self._path)
        states.judged_listeners.append(self._weigh_hidden)

    def share(self, copy: str, original: str) -> None:
        """Makes a stream a copy that shares its original's record. Call it before any other method.

        The copy has no record of its own, and must go before its original does.
        """
        self._originals[copy] = original

    def showings(self, name: str) -> list[str]:
        """Returns the stream's original and all its copies."""
        name = self._original(name)
        return [name, *(copy for copy, original in self._originals.items() if original == name)]

    def add(self, name: str, latch: LatchRule = NO_LATCH, identity: str = "") -> None:
        """Applies a stream's record, when it is added or has new settings.

        `identity` stands for its source and its policy.
        """
        if name in self._originals:
            return self._apply(self._originals[name])
        if (old := self._streams.get(name)) and old.timer:
            old.timer.cancel()
        record = self._saved.streams.setdefault(name, OverrideRecord())
        self._streams[name] = _StreamOverride(record, latch, identity)
        if record.allowed_for in (None, identity):
            self._apply(name)
        else:
            self._expire(name)

    def policy_of(
        self, name: str, configured: str, choices: Container[str], admins_choices: Container[str] = ()
    ) -> str:
        """Returns the policy that was chosen for a stream, or else the configured one.

        Call it before `add`. A choice lapses once it is not offered, or the stream is configured anew.
        """
        self._configured[name := self._original(name)] = configured
        record = self._saved.streams.get(name)
        if record and record.policy:
            if record.instead_of == configured and record.policy in (
                admins_choices if record.by_admin else choices
            ):
                return record.policy
            record.policy, record.instead_of, record.by_admin = None, None, False
            self._save()
        return configured

    def choose(self, name: str, policy: str, by_admin: bool = False) -> None:
        name = self._original(name)
        record, configured = self._streams[name].record, self._configured[name]
        record.policy, record.instead_of = (None, None) if policy == configured else (policy, configured)
        record.by_admin = by_admin and policy != configured
        self._save()

    @property
    def absent(self) -> list[str]:
        """The streams that have gone and left a record."""
        return [name for name in self._saved.streams if name not in self._streams]

    def describe(self, name: str) -> dict[str, Any]:
        """Returns what holds for a stream, whether it is present or not."""
        record, latch = self._record_of(name)
        until = format_time(record.until) if record.until else None
        latched, blocks = record.is_latched(latch), len(record.counting(latch))
        return {
            "verdict": record.verdict,
            "until": until,
            "latched": latched,
            "blocks": blocks,
            "banned": record.banned,
        }

    def is_banned(self, name: str) -> bool:
        return self._record_of(name)[0].banned

    def is_surely_latched(self, name: str) -> bool:
        """Returns whether a stream is latched, and not by weak blocks alone."""
        record, latch = self._record_of(name)
        return record.is_surely_latched(latch)

    def set(
        self, name: str, verdict: Literal["allow", "block"] | None, duration_s: float | None = None
    ) -> None:
        """Overrides a stream's verdict. None lifts the override, and any block beneath it.

        Without a duration an override stands until it is lifted.
        """
        stream = self._streams[name := self._original(name)]
        record = stream.record
        if verdict != "allow":
            record.suspended = None
        elif record.verdict == "block":
            record.suspended = SuspendedBlock(until=record.until)
        record.verdict, record.allowed_for = verdict, stream.identity if verdict == "allow" else None
        record.until = datetime.now(UTC) + timedelta(seconds=duration_s) if duration_s else None
        self._announce_override(name)

    def unlatch(self, name: str) -> None:
        """Clears the count of blocks of a stream, present or not."""
        self._record_of(name := self._original(name))[0].counted = []
        if name in self._streams:
            self._streams[name].in_block = False
        self._announce(name, Override("unlatch"))

    def ban(self, name: str, banned: bool) -> None:
        """Bans a stream, present or not, or lifts that. No allow sets a ban aside."""
        self._saved.streams.setdefault(name := self._original(name), OverrideRecord()).banned = banned
        self._announce(name, Override("ban" if banned else "unban"))

    def discount(self, block: TimelineSpan, wrong: bool) -> None:
        """Keeps a block that was wrong from counting towards a latch, or has it count again."""
        record, latch = self._record_of(name := self._original(block.stream))
        was_latched = record.is_latched(latch)
        for each in record.counted:
            if block.holds(each.time.timestamp(), each.position_s):
                each.wrong = wrong
        if record.is_latched(latch) != was_latched:
            self._announce(name, Override("unlatch" if was_latched else "latch"))
        elif record.counted:
            self._save()

    def publish(self, published: StreamEvent[Event]) -> None:
        """Counts blocks. One that an outage or an override interrupts is counted once."""
        stream = self._streams.get(name := self._original(published.stream))
        if not stream or not stream.latch.after or stream.latched:
            return
        if not isinstance(verdict := published.event, Verdict) or verdict.reason in NOT_CONTENT:
            return
        was_blocked, stream.in_block = stream.in_block, verdict.verdict == "block"
        if stream.in_block and not (was_blocked and stream.record.counted):
            block = CountedBlock(time=published.time, position_s=verdict.since, score=verdict.score or 0)
            stream.record.count(block, stream.latch)
        elif not stream.in_block or not self._raise_score(stream.record, verdict):
            return
        # Not while the event bus is still passing this event on.
        asyncio.get_running_loop().call_soon(self._counted, name, stream.latched)

    def _weigh_hidden(self, published: StreamEvent[Verdict]) -> None:
        """Notes a surer block beneath a latch, which falls before its block has reached its height."""
        stream = self._streams.get(self._original(published.stream))
        if (
            stream
            and published.event.blocks_content
            and stream.latched
            and self._raise_score(stream.record, published.event)
        ):
            self._save()

    @staticmethod
    def _raise_score(record: OverrideRecord, verdict: Verdict) -> bool:
        latest = record.counted[-1]
        before, latest.score = latest.score, max(latest.score, verdict.score or 0)
        return latest.score > before

    def forget(self, stream: str) -> None:
        """Ends the allow of a stream that has been removed.

        Its blocks are kept, or a publisher could clear a latch by connecting again.
        """
        if self._originals.pop(stream, None):
            return
        if timer := self._streams.pop(stream).timer:
            timer.cancel()
        self._configured.pop(stream, None)
        records = self._saved.streams
        if (record := records[stream]).verdict == "allow":
            record.expire()
            self._save()
        if records.pop(stream) != OverrideRecord():
            records[stream] = record
            self._limit_absent()

    def _limit_absent(self) -> None:
        records = self._saved.streams
        absent = sorted(
            self.absent,
            key=lambda n: (records[n].banned, records[n].verdict is not None, len(records[n].counted)),
        )
        for name in absent[:-MAX_ABSENT]:
            del records[name]

    def _record_of(self, name: str) -> tuple[OverrideRecord, LatchRule]:
        if stream := self._streams.get(name := self._original(name)):
            return stream.record, stream.latch
        return self._saved.streams.get(name) or OverrideRecord(), self.absent_latch

    def _original(self, name: str) -> str:
        return self._originals.get(name, name)

    def _counted(self, name: str, latches: bool) -> None:
        if latches and name in self._streams:
            self._announce(name, Override("latch"))
        else:
            self._save()

    def _expire(self, name: str) -> None:
        self._streams[name].record.expire()
        self._announce_override(name)

    def _announce_override(self, name: str) -> None:
        record = self._streams[name].record
        self._announce(
            name, Override(record.verdict or "end", format_time(record.until) if record.until else None)
        )

    def _announce(self, name: str, event: Override) -> None:
        if name in self._streams:
            self._states.publish(name, event)
            self._apply(name)
        else:
            log.info("%s: override: %s", name, event.action)
            if self._saved.streams.get(name) == OverrideRecord():
                del self._saved.streams[name]
            self._limit_absent()
        self._save()

    def _apply(self, name: str) -> None:
        stream = self._streams[name]
        record = stream.record
        if stream.timer:
            stream.timer.cancel()
        if record.until:
            left_s = (record.until - datetime.now(UTC)).total_seconds()
            if left_s <= 0:
                return self._expire(name)
            stream.timer = asyncio.get_running_loop().call_later(left_s, self._expire, name)
        forced = ForcedVerdict("block", LATCHED) if stream.latched else None
        if verdict := "block" if record.banned else record.verdict:
            forced = ForcedVerdict(verdict, OVERRIDE)
        for showing in self.showings(name):
            self._states.force(showing, forced)
            self._on_change(showing)

    def _save(self) -> None:
        self._saved.save(self._path)
