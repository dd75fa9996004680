"""What is kept of each stream in `overrides.json`, so that a restart lifts nothing."""

import logging
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ValidationError, model_validator

from filterd.analysis.score_sum import CERTAIN
from filterd.core.errors import ConfigError
from filterd.core.files import replacing
from filterd.gate.settings import GateSettings

log = logging.getLogger(__name__)

_MOST_MIGRATED = 10_000
_MOST_WRONG = 100


@dataclass(frozen=True, slots=True)
class LatchRule:
    """A stream latches once `after` blocks with this `score` or more have begun within `window_min`."""

    after: int | None = None
    score: float = 0.0
    window_min: float = 60.0

    @classmethod
    def of(cls, settings: GateSettings) -> LatchRule:
        return cls(settings.latch_after, settings.latch_score, settings.latch_window_min)


class CountedBlock(BaseModel):
    """A block that may count towards a latch: when and where it began, and its highest score."""

    time: AwareDatetime
    position_s: float
    score: float
    wrong: bool = False


class SuspendedBlock(BaseModel):
    """An adult's block that an allow has set aside, and the time at which it ends."""

    until: AwareDatetime | None = None


class OverrideRecord(BaseModel):
    """What is saved of one stream: its recent blocks, its ban, its override and its chosen policy.

    An allow holds only for the source and policy in `allowed_for`, and may have `suspended` a block.
    """

    counted: list[CountedBlock] = []
    banned: bool = False
    verdict: Literal["allow", "block"] | None = None
    until: AwareDatetime | None = None
    policy: str | None = None
    instead_of: str | None = None
    by_admin: bool = False
    allowed_for: str | None = None
    suspended: SuspendedBlock | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, given: Any) -> Any:
        """Takes a bare number of `blocks` for as many sure ones, so that what was latched stays so."""
        if isinstance(given, dict) and isinstance(blocks := given.get("blocks"), int):
            block = {"time": datetime.now(UTC), "position_s": -1, "score": 1}
            return given | {"counted": [block] * min(blocks, _MOST_MIGRATED)}
        return given

    def expire(self) -> None:
        """Ends the override. A block that it suspended returns, unless its own time is up."""
        block = self.suspended
        self.verdict = self.until = self.allowed_for = self.suspended = None
        if block and (block.until is None or block.until > datetime.now(UTC)):
            self.verdict, self.until = "block", block.until

    def counting(self, rule: LatchRule) -> list[CountedBlock]:
        """Returns the blocks that count now. Those that have latched the stream do not grow too old."""
        blocks = [each for each in self.counted if not each.wrong and each.score >= rule.score]
        if rule.after is not None and len(blocks) >= rule.after:
            return blocks
        return [each for each in blocks if each.time > _oldest(rule)]

    def is_latched(self, rule: LatchRule) -> bool:
        return rule.after is not None and len(self.counting(rule)) >= rule.after

    def is_surely_latched(self, rule: LatchRule) -> bool:
        return self.is_latched(rule) and any(each.score >= CERTAIN for each in self.counting(rule))

    def count(self, block: CountedBlock, rule: LatchRule) -> None:
        """Adds a block to the record of a stream that is not latched."""
        counting = self.counting(rule)
        # A wrong one is kept in case the adult changes their mind.
        others = [each for each in self.counted if each.wrong and each.time > _oldest(rule)][-_MOST_WRONG:]
        self.counted = [*others, *counting, block]


def _oldest(rule: LatchRule) -> datetime:
    return datetime.now(UTC) - timedelta(minutes=rule.window_min)


class OverrideRecords(BaseModel):
    """The content of overrides.json."""

    format: Literal[1, 2] = 2
    streams: dict[str, OverrideRecord] = {}

    @classmethod
    def load(cls, path: Path) -> OverrideRecords:
        try:
            saved = cls.model_validate_json(path.read_bytes()).streams
        except FileNotFoundError:
            return cls()
        except OSError, ValidationError:
            raise ConfigError(f"{path} cannot be read; delete it to lift all overrides") from None
        return cls(streams={name: record for name, record in saved.items() if record != OverrideRecord()})

    def save(self, path: Path) -> None:
        try:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with replacing(path) as draft:
                draft.write_text(self.model_dump_json())
        except OSError as error:
            log.error("%s: %s; overrides and latches will not survive a restart", path, error.strerror)
