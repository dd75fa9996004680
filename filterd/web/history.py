"""The archive's part of the API: what was on, and what was blocked."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from datetime import UTC
from zoneinfo import ZoneInfo

from aiohttp import web
from pydantic import AwareDatetime, Field

from filterd.archive import history
from filterd.archive.export import as_csv
from filterd.archive.store import DAY_S, ArchiveError, ArchiveStore
from filterd.archive.store_thread import StoreThread
from filterd.archive.totals import blocks_by_user_and_host, seconds_by_day
from filterd.archive.writer import ArchiveWriter
from filterd.core.settings import Section
from filterd.inference.siglip import Vector
from filterd.search.example import ExampleQuery
from filterd.web.requests import from_query
from filterd.web.tokens import Tokens

MAX_SPANS = 20_000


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
    def selection(self) -> history.Selection:
        end = self.end.timestamp() if self.end else time.time()
        return history.Selection(self.start.timestamp() if self.start else end - DAY_S, end, self.stream)


class SelectionQuery(_PeriodQuery):
    """The query parameters that choose spans. A `user` or `host` leaves only the proxy's."""

    user: str | None = None
    host: str | None = None

    @property
    def selection(self) -> history.Selection:
        return replace(super().selection, user=self.user, host=self.host)


class _HistoryQuery(SelectionQuery):
    """The query parameters of `/v1/history` and its export."""

    timezone: ZoneInfo | None = None


class _EventsQuery(_PeriodQuery):
    """The query parameters of `/v1/events`."""

    type: str | None = None
    after: int = Field(0, ge=0, lt=1 << 63)
    limit: int = Field(1000, ge=1, le=10_000)


def history_routes(archive: ArchiveAccess, tokens: Tokens) -> list[web.RouteDef]:
    async def timeline(request: web.Request) -> web.Response:
        asked, standing = from_query(_HistoryQuery, request), archive.archive_writer.standing

        def respond(store: ArchiveStore) -> web.Response:
            spans = history.spans(store, asked.selection)
            listed = [history.describe(span, standing) for span in spans[-MAX_SPANS:]]
            totals = {
                "days": seconds_by_day(spans, asked.timezone or UTC),
                "proxy": blocks_by_user_and_host(spans),
            }
            return web.json_response({"spans": listed, "truncated": len(spans) > MAX_SPANS} | totals)

        return await archive.read_current(respond)

    async def export(request: web.Request) -> web.Response:
        asked, standing = from_query(_HistoryQuery, request), archive.archive_writer.standing
        text = await archive.read_current(
            lambda store: as_csv(history.spans(store, asked.selection), standing, asked.timezone)
        )
        download = {"Content-Disposition": 'attachment; filename="filterd-history.csv"'}
        return web.Response(text=text, content_type="text/csv", headers=download)

    async def events(request: web.Request) -> web.Response:
        page = from_query(_EventsQuery, request)
        found = archive.read_current(
            lambda store: history.events(store, page.selection, page.type, page.after, page.limit)
        )
        return web.json_response(await found)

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
        web.get("/v1/archive", tokens.guard("admin", contents)),
        web.delete("/v1/archive/{stream:.+}", tokens.guard("admin", erase)),
    ]


async def _or_unavailable[T](result: Awaitable[T]) -> T:
    try:
        return await result
    except ArchiveError as error:
        raise web.HTTPServiceUnavailable(text=f"{error}\n") from None
