"""MediaMTX's control API: which private paths have a publisher, and how to be rid of one."""

import itertools
from urllib.parse import quote

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from filterd.config import DiscoverSettings
from filterd.core.errors import SourceError
from filterd.ingest.http import http_request, read_at_most

_PAGE = 1000
_MAX_PAGES = 100
_MAX_PAGE_MIB = 64  # a path lists each of its readers
_TIMEOUT_S = 5.0
_KICKABLE = ("rtspSession", "rtspsSession", "rtmpConn", "rtmpsConn", "srtConn", "webRTCSession")


class PathPublisher(BaseModel):
    """The connection that publishes to a path, as MediaMTX names it."""

    type: str
    id: str


class _Path(BaseModel):
    """One path in MediaMTX's list."""

    name: str
    available: bool = Field(validation_alias=AliasChoices("available", "ready"))
    source: PathPublisher | None = None


class _PathList(BaseModel):
    """One page of MediaMTX's list of paths."""

    pages: int = Field(alias="pageCount")
    items: list[_Path]


async def publishers(settings: DiscoverSettings) -> dict[str, PathPublisher]:
    """Returns the publisher of each private path, by the part of the path that follows `raw`."""
    found = {}
    for number in itertools.count():
        answer = await _ask(settings, "GET", f"paths/list?itemsPerPage={_PAGE}&page={number}")
        try:
            page = _PathList.model_validate_json(answer)
        except ValidationError:
            raise SourceError("the answer is not that of MediaMTX's API") from None
        for path in page.items:
            if path.available and path.source and path.name.startswith(settings.raw):
                found[path.name.removeprefix(settings.raw)] = path.source
        if number + 1 >= min(page.pages, _MAX_PAGES):
            break
    return found


async def kick(settings: DiscoverSettings, publisher: PathPublisher) -> None:
    if publisher.type not in _KICKABLE:
        raise SourceError("MediaMTX pulls this stream itself")
    await _ask(settings, "POST", f"{publisher.type.lower()}s/kick/{quote(publisher.id)}")


async def _ask(settings: DiscoverSettings, method: str, path: str) -> bytes:
    api = settings.address(settings.api, f"v3/{path}")
    async with http_request(method, api.with_login, api, _TIMEOUT_S) as reply:
        return await read_at_most(reply, _MAX_PAGE_MIB)
