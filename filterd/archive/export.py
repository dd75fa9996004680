"""History as CSV."""

import csv
import io
from collections.abc import Container, Iterator, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any

from filterd.archive.history import describe
from filterd.archive.totals import seconds_by_day
from filterd.core.timeline import TimelineSpan

_TIMES = ("start", "end", "began", "ended")
_COLUMNS = (
    *(
        "stream",
        "kind",
        "name",
        "start",
        "end",
        "seconds",
        "policy",
        "label",
        "score",
        "threshold",
        "profile",
    ),
    *("user", "client", "host", "count", "began", "ended", "ongoing", "overridden", "monitored", "wrong"),
)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_csv(spans: Sequence[TimelineSpan], standing: Container[str], zone: tzinfo | None) -> str:
    """Returns spans as CSV, with a byte order mark, without which Excel takes it for Windows-1252.

    With a `zone`, times are in it, and its days' totals follow the spans.
    """
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS)
    for span in spans:
        row: dict[str, Any] = describe(span, standing) | {"seconds": round(span.end - span.start, 1)}
        if zone:
            row |= {key: _local(datetime.fromisoformat(row[key]), zone) for key in _TIMES if key in row}
        writer.writerow(_inert(row.get(column)) for column in _COLUMNS)
    for total in _totals(spans, zone) if zone else ():
        writer.writerow(_inert(total.get(column)) for column in _COLUMNS)
    return f"\ufeff{text.getvalue()}"


def _totals(spans: Sequence[TimelineSpan], zone: tzinfo) -> Iterator[dict[str, Any]]:
    for total in seconds_by_day(spans, zone):
        midnight = datetime.combine(date.fromisoformat(total["day"]), time(), zone)
        start, end = (_local(midnight + timedelta(days=days), zone) for days in (0, 1))
        yield total | {"kind": f"{total['kind']} total", "start": start, "end": end}


def _local(moment: datetime, zone: tzinfo) -> str:
    return moment.astimezone(zone).isoformat(timespec="milliseconds")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
