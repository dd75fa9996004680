"""Sums a period's spans: by day, and the proxy's by user and host."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any

from filterd.core.events import LATCHED, OVERRIDE
from filterd.core.timeline import TimelineSpan

MOST_PAIRS = 1000


def seconds_by_day(spans: Sequence[TimelineSpan], zone: tzinfo) -> list[dict[str, Any]]:
    """Returns how long each genre, block and override lasted, by stream and by this zone's days.

    The spans are in the order of their starts. No second is blocked twice, so what an adult or the latch
    overruled is left out, and so are blocks for one profile or one of the proxy's clients.
    """
    forced: defaultdict[str, list[TimelineSpan]] = defaultdict(list)
    counted = [span for span in spans if not {"profile", "host"} & span.cause.keys()]
    for span in filter(_is_forced, counted):
        forced[span.stream].append(span)
    totals: defaultdict[tuple[date, str, str, str], float] = defaultdict(float)
    for span in counted:
        covers = () if span.kind == "genre" or _is_forced(span) else forced[span.stream]
        for start, stop in _outside(span, covers):
            while start < stop:
                day = datetime.fromtimestamp(start, zone).date()
                midnight = datetime.combine(day + timedelta(days=1), time(), zone).timestamp()
                end = min(stop, midnight) if midnight > start else stop
                totals[day, span.stream, span.kind, span.name] += end - start
                start = end
    return [
        {"day": day.isoformat(), "stream": stream, "kind": kind, "name": name, "seconds": round(seconds, 1)}
        for (day, stream, kind, name), seconds in sorted(totals.items())
    ]


def blocks_by_user_and_host(spans: Sequence[TimelineSpan]) -> list[dict[str, Any]]:
    """Returns the number of the proxy's blocks for each user and host, the most first.

    A client without a login stands under its address.
    """
    counts: Counter[tuple[str, str]] = Counter()
    for cause in (span.cause for span in spans if "count" in span.cause):
        counts[cause.get("user") or cause.get("client", ""), cause["host"]] += cause["count"]
    return [
        {"user": user, "host": host, "count": count} for (user, host), count in counts.most_common(MOST_PAIRS)
    ]


def _is_forced(span: TimelineSpan) -> bool:
    return (span.kind, span.name) in (("block", OVERRIDE), ("block", LATCHED), ("override", "allow"))


def _outside(span: TimelineSpan, covers: Sequence[TimelineSpan]) -> Iterator[tuple[float, float]]:
    start = span.start
    for number in range(bisect_right(covers, start, key=lambda cover: cover.end), len(covers)):
        if covers[number].start >= span.end:
            break
        yield start, covers[number].start
        start = max(start, covers[number].end)
    yield start, span.end
