"""What an adult has decided over the verdicts: timed overrides, a chosen policy, and the latch."""

import asyncio
import logging
from collections.abc import Callable, Container
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ValidationError

from filterd.core.errors import ConfigError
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
from filterd.core.files import replacing
from filterd.state.streams import ForcedVerdict, StreamStates

log = logging.getLogger(__name__)

MAX_ABSENT = 10_000


class _SuspendedBlock(BaseModel):
    """An adult's block that an allow has set aside, and the time at which it ends."""

    until: AwareDatetime | None = None


class _OverrideRecord(BaseModel):
    """What is saved of one stream: its count of blocks, its override and its chosen policy.

    An allow holds only for the source and policy in `allowed_for`, and may have `suspended` a block.
    """

    blocks: int = 0
    verdict: Literal["allow", "block"] | None = None
    until: AwareDatetime | None = None
    policy: str | None = None
    instead_of: str | None = None
    by_admin: bool = False
    allowed_for: str | None = None
    suspended: _SuspendedBlock | None = None

    def expire(self) -> None:
        """Ends the override. A block that it suspended returns, unless its own time is up."""
        block = self.suspended
        self.verdict = self.until = self.allowed_for = self.suspended = None
        if block and (block.until is None or block.until > datetime.now(UTC)):
            self.verdict, self.until = "block", block.until


class _OverridesFile(BaseModel):
    """The content of overrides.json."""

    format: Literal[1] = 1
    streams: dict[str, _OverrideRecord] = {}


@dataclass(slots=True)
class _StreamOverride:
    """A present stream's record, with its latch's limit and the timer that ends its override."""

    record: _OverrideRecord
    latch_after: int | None
    identity: str
    in_block: bool = False
    timer: asyncio.TimerHandle | None = None

    @property
    def latched(self) -> bool:
        return self.latch_after is not None and self.record.blocks >= self.latch_after


class Overrides:
    """The overrides, chosen policies and latches of all streams.

    They are kept on disk, so that a restart lifts nothing. `on_change` passes a change on to the stream's
    gate.
    """

    def __init__(self, state_dir: Path, states: StreamStates, on_change: Callable[[str], None]) -> None:
        self._path = state_dir / "overrides.json"
        self._states, self._on_change = states, on_change
        self._streams: dict[str, _StreamOverride] = {}
        self._configured: dict[str, str] = {}
        self._originals: dict[str, str] = {}
        try:
            saved = _OverridesFile.model_validate_json(self._path.read_bytes()).streams
            self._saved = _OverridesFile(
                streams={name: saved[name] for name in saved if saved[name] != _OverrideRecord()}
            )
        except FileNotFoundError:
            self._saved = _OverridesFile()
        except OSError, ValidationError:
            raise ConfigError(f"{self._path} cannot be read; delete it to lift all overrides") from None

    def share(self, copy: str, original: str) -> None:
        """Makes a stream a copy that shares its original's record. Call it before any other method.

        The copy has no record of its own, and must go before its original does.
        """
        self._originals[copy] = original

    def showings(self, name: str) -> list[str]:
        """Returns the stream's original and all its copies."""
        name = self._original(name)
        return [name, *(copy for copy, original in self._originals.items() if original == name)]

    def add(self, name: str, latch_after: int | None, identity: str = "") -> None:
        """Applies a stream's record, when it is added or has new settings.

        `identity` stands for its source and its policy.
        """
        if name in self._originals:
            return self._apply(self._originals[name])
        if (old := self._streams.get(name)) and old.timer:
            old.timer.cancel()
        record = self._saved.streams.setdefault(name, _OverrideRecord())
        self._streams[name] = _StreamOverride(record, latch_after, identity)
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

    def describe(self, name: str) -> dict[str, object]:
        stream = self._streams[self._original(name)]
        record = stream.record
        until = format_time(record.until) if record.until else None
        return {"verdict": record.verdict, "until": until, "latched": stream.latched, "blocks": record.blocks}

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
            record.suspended = _SuspendedBlock(until=record.until)
        record.verdict, record.allowed_for = verdict, stream.identity if verdict == "allow" else None
        record.until = datetime.now(UTC) + timedelta(seconds=duration_s) if duration_s else None
        self._announce_override(name)

    def unlatch(self, name: str) -> None:
        name = self._original(name)
        self._streams[name].record.blocks = 0
        self._streams[name].in_block = False
        self._announce(name, Override("unlatch"))

    def publish(self, published: StreamEvent[Event]) -> None:
        """Counts blocks. One that an outage or an override interrupts is counted once."""
        stream = self._streams.get(name := self._original(published.stream))
        if not stream or not stream.latch_after or stream.latched:
            return
        if not isinstance(verdict := published.event, Verdict) or verdict.reason in NOT_CONTENT:
            return
        was_blocked, stream.in_block = stream.in_block, verdict.verdict == "block"
        if stream.in_block and not was_blocked:
            stream.record.blocks += 1
            # Not while the event bus is still passing this event on.
            asyncio.get_running_loop().call_soon(self._counted, name, stream.latched)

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
        if records.pop(stream) != _OverrideRecord():
            records[stream] = record
            absent = [name for name in records if name not in self._streams]
            absent.sort(key=lambda name: (records[name].verdict is not None, records[name].blocks))
            for name in absent[:-MAX_ABSENT]:
                del records[name]

    def unlatch_absent(self, name: str) -> bool:
        """Clears the count of blocks that a stream left when it went, and returns whether there was one."""
        record = self._saved.streams.get(name)
        if name in self._streams or record is None or not record.blocks:
            return False
        record.blocks = 0
        if record == _OverrideRecord():
            del self._saved.streams[name]
        log.info("%s: override: unlatch", name)
        self._save()
        return True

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
        self._states.publish(name, event)
        self._apply(name)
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
        for showing in self.showings(name):
            self._states.force(showing, ForcedVerdict(record.verdict, OVERRIDE) if record.verdict else forced)
            self._on_change(showing)

    def _save(self) -> None:
        try:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with replacing(self._path) as draft:
                draft.write_text(self._saved.model_dump_json())
        except OSError as error:
            log.error("%s: %s; overrides and latches will not survive a restart", self._path, error.strerror)
