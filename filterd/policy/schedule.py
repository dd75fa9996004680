"""Weekly hours, by the clock on the wall."""

import re
from datetime import datetime, time
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_serializer, model_validator

from filterd.core.settings import Section

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SETS_OF_DAYS = {"weekdays": range(5), "weekends": range(5, 7), "weekend": range(5, 7), "daily": range(7)}
_CLOCK = re.compile(r"(\d\d?)(?:[:.]([0-5]\d)(?::00)?)? ?([ap]m)?")


def _day(name: str) -> int:
    for number, day in enumerate(_DAYS):
        if len(name) >= 3 and day.startswith(name):
            return number
    raise ValueError("a day is one of mon to sun, a range such as sun-thu, weekdays or weekends")


def _days(given: Any) -> frozenset[int]:
    items = given if isinstance(given, list | tuple | frozenset) else [given]
    days: set[int] = set()
    for name in (part.strip().lower() for item in items for part in str(item).split(",")):
        if name in _SETS_OF_DAYS:
            days.update(_SETS_OF_DAYS[name])
        else:
            ends = [_day(end.strip()) for end in re.split("[-\N{EN DASH}]", name, maxsplit=1)]
            days.update((ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1))
    if not days:
        raise ValueError("name at least one day, or leave `days` out for every day")
    return frozenset(days)


def _time_of_day(given: Any) -> time:
    match = _CLOCK.fullmatch(str(given).strip().lower())
    if match and (match[2] or match[3]):  # a bare 7 could be morning or evening
        hour, minute = int(match[1]), int(match[2] or 0)
        if match[3] and 1 <= hour <= 12:
            return time(hour % 12 + 12 * (match[3] == "pm"), minute)
        if not match[3] and (hour, minute) <= (24, 0):
            return time(hour % 24, minute)
    raise ValueError("a time of day is written like 19:00 or 7pm")


class Schedule(Section):
    """Weekly hours: from `from` on each of `days` until the next `to`, which may be on the day after."""

    days: Annotated[frozenset[int], BeforeValidator(_days)] = frozenset(range(7))
    start: Annotated[time, BeforeValidator(_time_of_day)] = Field(time(0), alias="from")
    end: Annotated[time, BeforeValidator(_time_of_day)] = Field(time(0), alias="to")

    @model_validator(mode="after")
    def _has_a_length(self) -> Self:
        if self.start == self.end != time(0):
            raise ValueError("`from` and `to` are the same: leave both out for the whole day")
        return self

    @field_serializer("days")
    def _day_names(self, days: frozenset[int]) -> list[str]:
        return [_DAYS[day][:3] for day in sorted(days)]

    @field_serializer("start", "end")
    def _clock(self, moment: time) -> str:
        return f"{moment:%H:%M}"

    def covers(self, now: datetime) -> bool:
        """Returns whether `now` lies within the hours, by the clock in its zone, summer time included."""
        clock, today, yesterday = now.time(), now.weekday(), (now.weekday() - 1) % 7
        if self.start < self.end:
            return today in self.days and self.start <= clock < self.end
        return (today in self.days and clock >= self.start) or (yesterday in self.days and clock < self.end)
