"""What is kept of each profile: the time that it has watched, and what an adult has decided for it."""

import logging
from datetime import date
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ValidationError

from filterd.core.errors import ConfigError
from filterd.core.files import replacing

log = logging.getLogger(__name__)

KEPT_DAYS = 35


class WatchedDay(BaseModel):
    """One day's seconds by genre, and the seconds that an adult has added to its allowance."""

    genres: dict[str, float] = {}
    extra_s: float = 0.0

    @property
    def watched_s(self) -> float:
        return sum(self.genres.values())


class ProfileRecord(BaseModel):
    """One profile's days. It may be `paused`, perhaps until a time, and have its curfew lifted until one."""

    days: dict[date, WatchedDay] = {}
    paused: bool = False
    paused_until: AwareDatetime | None = None
    lifted_until: AwareDatetime | None = None

    def day(self, day: date) -> WatchedDay:
        """Returns that day, which is begun if need be."""
        if day not in self.days:
            self.days = {each: self.days[each] for each in sorted(self.days)[1 - KEPT_DAYS :]}
        return self.days.setdefault(day, WatchedDay())


class ProfileRecords(BaseModel):
    """The content of `profiles.json`, so that a restart lifts no pause and gives back no time."""

    format: Literal[1] = 1
    profiles: dict[str, ProfileRecord] = {}

    @classmethod
    def load(cls, path: Path) -> ProfileRecords:
        try:
            return cls.model_validate_json(path.read_bytes())
        except FileNotFoundError, NotADirectoryError:
            return cls()
        except OSError, ValidationError:
            raise ConfigError(f"{path} cannot be read; delete it to drop pauses and time watched") from None

    def save(self, path: Path) -> None:
        try:
            with replacing(path, 0o600) as draft:
                draft.write_text(self.model_dump_json())
        except OSError as error:
            log.error("%s: %s; pauses and time watched will not survive a restart", path, error.strerror)
