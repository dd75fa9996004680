from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from filterd.policy.schedule import Schedule

LONDON = ZoneInfo("Europe/London")


def covered_hours(fields, day):
    """How many of the 48 hours from midnight UTC on `day` are covered."""
    schedule, first = Schedule.model_validate(fields), datetime.fromisoformat(day).replace(tzinfo=UTC)
    return sum(schedule.covers((first + timedelta(minutes=30 * n)).astimezone(LONDON)) for n in range(96)) / 2


@pytest.mark.parametrize(
    ("moment", "covered"),
    [
        ("2025-06-05 18:59", False),
        ("2025-06-05 19:00", True),
        ("2025-06-06 06:59", True),
        ("2025-06-06 07:00", False),
        ("2025-06-06 20:00", False),
        ("2025-06-08 03:00", False),
        ("2025-06-08 23:59", True),
    ],
)
def test_a_night_belongs_to_the_day_it_began_on(moment, covered):
    school_nights = Schedule.model_validate({"days": "sun-thu", "from": "19:00", "to": "7:00"})
    assert school_nights.covers(datetime.fromisoformat(moment).replace(tzinfo=LONDON)) == covered


@pytest.mark.parametrize(("saturday", "hours"), [("2025-03-29", 11), ("2025-06-07", 12), ("2025-10-25", 13)])
def test_hours_follow_the_wall_clock_when_it_changes(saturday, hours):
    assert covered_hours({"days": "sat", "from": "19:00", "to": "07:00"}, saturday) == hours


def test_an_edge_in_a_repeated_or_skipped_hour():
    assert covered_hours({"days": "sat", "from": "23:00", "to": "01:30"}, "2025-10-25") == 3
    assert covered_hours({"days": "sun", "from": "01:30", "to": "03:00"}, "2025-03-29") == 1


@given(st.datetimes(datetime(2020, 1, 1), datetime(2040, 1, 1), timezones=st.just(UTC)), st.integers(1, 1439))
@settings(derandomize=True, deadline=None)
def test_a_span_and_its_opposite_share_out_the_day(moment, minute):
    edge = f"{minute // 60}:{minute % 60:02}"
    halves = [Schedule.model_validate({key: edge}) for key in ("from", "to")]
    assert sum(half.covers(moment.astimezone(LONDON)) for half in halves) == 1


@pytest.mark.parametrize("days", ["weekends", "Sat, Sun", ["saturday", "SUN"], "sat - sun"])
def test_days_as_people_type_them(days):
    assert Schedule(days=days).days == {5, 6}


@pytest.mark.parametrize(
    ("text", "clock"),
    [
        ("7pm", time(19)),
        ("12 AM", time(0)),
        ("7:30 pm", time(19, 30)),
        ("24:00", time(0)),
        ("19.00", time(19)),
    ],
)
def test_times_as_people_type_them(text, clock):
    assert Schedule.model_validate({"to": text}).end == clock


@pytest.mark.parametrize(
    "fields",
    [
        {"from": "7"},
        {"from": "24:30"},
        {"to": "13pm"},
        {"days": "t"},
        {"days": []},
        {"days": "mon-"},
        {"from": "9:00", "to": "9am"},
    ],
)
def test_what_is_unclear_is_refused(fields):
    with pytest.raises(ValidationError):
        Schedule.model_validate(fields)
