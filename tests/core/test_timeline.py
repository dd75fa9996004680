from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from filterd.archive.totals import seconds_by_day
from filterd.core.events import Genre, Status, StreamEvent, Verdict
from filterd.core.timeline import Timeline, TimelineSpan


def spans_of(*events):
    timeline, spans = Timeline(), {}
    for event in events:
        spans |= {span.id: span for span in timeline.add(StreamEvent("tv", event), 100)}
    timeline.reach(150)
    return [(span.name, span.start, span.end) for span in spans.values() if span.end > span.start]


def test_a_genre_runs_on_until_it_changes_or_pauses():
    stretches = [("news", 0, 3), ("news", 3, 6), ("tennis", 6, 9), ("tennis", 20, 23)]
    events = [Genre(name, (), 1, start, end, name, (), 1) for name, start, end in stretches]
    assert spans_of(*events) == [("news", 100, 106), ("tennis", 106, 109), ("tennis", 120, 123)]


def test_blocks_reach_back_change_their_reason_and_stay_open():
    verdicts = [
        ("block", "a", 5),
        ("block", "a", 4),
        ("block", "b", 7),
        ("allow", "clean", 9),
        ("block", "a", 30),
    ]
    events = [Verdict(verdict, reason, "p", since, since + 1) for verdict, reason, since in verdicts]
    assert spans_of(*events) == [("a", 104, 107), ("b", 107, 109), ("a", 130, 150)]


def test_a_block_that_reaches_back_over_several_replaces_them_all():
    events = [Verdict("block", reason, "p", since, 8) for reason, since in (("a", 5), ("b", 6), ("a", 4))]
    assert spans_of(*events) == [("a", 104, 150)]


def test_a_stream_without_video_has_no_unjudged_span():
    unjudged = Verdict("block", "unjudged", "p", 0, 0)
    assert spans_of(Status("offline"), unjudged) == [("unjudged", 100, 150)]
    assert spans_of(Status("idle"), unjudged) == spans_of(unjudged, Status("idle")) == []


def test_days_end_at_local_midnight_even_when_the_clocks_change():
    zone = ZoneInfo("Europe/Berlin")
    start, end = (datetime(2027, 3, day, hour, tzinfo=zone).timestamp() for day, hour in ((27, 23), (29, 2)))
    days = seconds_by_day([TimelineSpan("", "tv", "genre", "news", start, end)], zone)
    assert {day["day"][-2:]: day["seconds"] / 3600 for day in days} == {"27": 1, "28": 23, "29": 2}


def test_live_time_without_a_genre_is_unknown_so_that_the_time_adds_up():
    timeline, spans, start = Timeline(), {}, datetime.now(UTC)
    origin = start.timestamp()
    events = [Genre("news", (), 1, begin, begin + 3, "news", (), 1) for begin in (0, 3, 100)]
    for event in (Status("live"), *events):
        if event is events[-1]:
            spans |= {span.id: span for span in timeline.reach(origin + 104)}
        spans |= {span.id: span for span in timeline.add(StreamEvent("tv", event, start), origin)}
    assert timeline.reach(origin + 107) == []
    spans |= {span.id: span for span in timeline.reach(origin + 200)}
    found = sorted(
        (round(span.start - origin), round(span.end - origin), span.name) for span in spans.values()
    )
    assert found == [(0, 6, "news"), (6, 100, "unknown"), (100, 103, "news"), (103, 200, "unknown")]


def test_no_second_is_counted_as_blocked_twice_or_while_an_adult_allowed_it():
    parts = [("block", "explicit", 0, 100), ("override", "allow", 10, 20), ("block", "latched", 90, 200)]
    days = seconds_by_day([TimelineSpan("", "tv", *part) for part in parts], UTC)
    assert {day["name"]: day["seconds"] for day in days} == {"explicit": 80, "allow": 10, "latched": 110}
