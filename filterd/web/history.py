"""The archive's part of the API: what was on, what was blocked, and why."""

import csv
import io
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from datetime import UTC
from typing import Any
from zoneinfo import ZoneInfo

from aiohttp import web
from pydantic import AwareDatetime, Field

from filterd.archive import history
from filterd.archive.store import DAY_S, ArchiveError, ArchiveStore
from filterd.archive.store_thread import StoreThread
from filterd.archive.writer import ArchiveWriter
from filterd.core.settings import Section
from filterd.core.timeline import TimelineSpan, seconds_by_day
from filterd.inference.siglip import Vector
from filterd.search.example import ExampleQuery
from filterd.web.requests import from_query
from filterd.web.tokens import Tokens

MAX_SPANS = 20_000
_COLUMNS = (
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
)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True, slots=True)
class ArchiveAccess:
    """The parts of the archive that the API uses. `describe` reads an uploaded clip or picture.

    `encode_text` gives SigLIP's vector of a description, or raises ModelError.
    """

    archive_writer: ArchiveWriter
    read_thread: StoreThread
    describe: Callable[[bytes], Awaitable[ExampleQuery]]
    encode_text: Callable[[str], Awaitable[Vector]]

    async def read[T](self, job: Callable[[ArchiveStore], T]) -> T:
        return await _or_unavailable(self.read_thread.do(job))

    async def read_current[T](self, job: Callable[[ArchiveStore], T]) -> T:
        """Reads after writing what is waiting, lest a block that still stands should seem to be over."""
        self.archive_writer.extend_blocks()
        await self.archive_writer.flush()
        return await self.read(job)


class _PeriodQuery(Section):
    """The query parameters that choose a period, by default the last day, and perhaps one stream."""

    start: AwareDatetime | None = Field(None, alias="from")
    end: AwareDatetime | None = Field(None, alias="to")
    stream: str | None = None

    @property
    def period(self) -> history.Period:
        end = self.end.timestamp() if self.end else time.time()
        return history.Period(self.start.timestamp() if self.start else end - DAY_S, end, self.stream)


class _HistoryQuery(_PeriodQuery):
    """The query parameters of `/v1/history`."""

    timezone: ZoneInfo | None = None


class _EventsQuery(_PeriodQuery):
    """The query parameters of `/v1/events`."""

    type: str | None = None
    after: int = Field(0, ge=0, lt=1 << 63)
    limit: int = Field(1000, ge=1, le=10_000)


def history_routes(archive: ArchiveAccess, tokens: Tokens) -> list[web.RouteDef]:
    async def timeline(request: web.Request) -> web.Response:
        asked = from_query(_HistoryQuery, request)

        def respond(store: ArchiveStore) -> web.Response:
            spans = history.spans(store, asked.period)
            listed = [history.describe(span) for span in spans[-MAX_SPANS:]]
            days = seconds_by_day(
                (span for span in spans if "profile" not in span.cause), asked.timezone or UTC
            )
            return web.json_response({"spans": listed, "truncated": len(spans) > MAX_SPANS, "days": days})

        return await archive.read_current(respond)

    async def export(request: web.Request) -> web.Response:
        period = from_query(_PeriodQuery, request).period
        text = await archive.read_current(lambda store: as_csv(history.spans(store, period)))
        download = {"Content-Disposition": 'attachment; filename="filterd-history.csv"'}
        return web.Response(text=text, content_type="text/csv", headers=download)

    async def events(request: web.Request) -> web.Response:
        page = from_query(_EventsQuery, request)
        found = archive.read_current(
            lambda store: history.events(store, page.period, page.type, page.after, page.limit)
        )
        return web.json_response(await found)

    async def why(request: web.Request) -> web.Response:
        if found := await archive.read_current(lambda store: history.why(store, request.match_info["id"])):
            return web.json_response(found)
        raise web.HTTPNotFound(text="the archive has no such block\n")

    async def contents(_: web.Request) -> web.Response:
        health = {"error": archive.archive_writer.error, "dropped": archive.archive_writer.dropped}
        return web.json_response(await archive.read_current(history.contents) | health)

    async def erase(request: web.Request) -> web.Response:
        rows = await _or_unavailable(archive.archive_writer.erase(request.match_info["stream"]))
        return web.json_response({"deleted": rows})

    return [
        web.get("/v1/history", tokens.guard("admin", timeline)),
        web.get("/v1/history.csv", tokens.guard("admin", export)),
        web.get("/v1/events", tokens.guard("admin", events)),
        web.get("/v1/blocks/{id}", tokens.guard("admin", why)),
        web.get("/v1/archive", tokens.guard("admin", contents)),
        web.delete("/v1/archive/{stream:.+}", tokens.guard("admin", erase)),
    ]


def as_csv(spans: Iterable[TimelineSpan]) -> str:
    """Returns spans as CSV, with a byte order mark, without which Excel takes it for Windows-1252."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS)
    for span in spans:
        row = history.describe(span) | {"seconds": round(span.end - span.start, 1)}
        writer.writerow(_inert(row.get(column)) for column in _COLUMNS)
    return f"\ufeff{text.getvalue()}"


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


async def _or_unavailable[T](result: Awaitable[T]) -> T:
    try:
        return await result
    except ArchiveError as error:
        raise web.HTTPServiceUnavailable(text=f"{error}\n") from None
