"""An HTTP response on its way to a client, and what may be sent in its place."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple, Self
from urllib.parse import quote, unquote, urlsplit

from multidict import CIMultiDict

Headers = CIMultiDict[str]
_CACHING = ("ETag", "Last-Modified", "Expires", "Age")
_OF_THE_BYTES = ("Content-Encoding", "Content-MD5", "Digest", "Content-Digest", "Repr-Digest")
_MAX_HOST = 253
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


class UnreadableError(Exception):
    """Video cannot be judged. The message says why, and quotes nothing that a server sent."""


class Client(NamedTuple):
    """Who asked for a response, as the proxy tells it."""

    address: str
    user: str | None = None
    groups: frozenset[str] = frozenset()


class ContentRange(NamedTuple):
    """Where a body lies in a file of `total` bytes. Either is None if the server does not say."""

    offset: int | None
    total: int | None


@dataclass(frozen=True, slots=True)
class Reply:
    """An HTTP response with its whole body, to be sent to the client."""

    status: int
    headers: Headers
    body: bytes

    def without(self, *names: str) -> Self:
        dropped = {name.lower() for name in names}
        return replace(
            self, headers=Headers([h for h in self.headers.items() if h[0].lower() not in dropped])
        )


@dataclass(frozen=True, slots=True)
class Response:
    """The head of an HTTP response from a server, and the request that it answers.

    `streamed` tells that the proxy has sent the headers on, and cannot hold the whole body.
    """

    client: Client
    url: str
    status: int
    headers: Headers
    streamed: bool = False
    method: str = "GET"

    @property
    def host(self) -> str:
        name = (urlsplit(self.url).hostname or "").rstrip(".")
        return quote(name[:_MAX_HOST], safe=":", errors="replace")

    @property
    def media_type(self) -> str:
        return self.headers.get("Content-Type", "").partition(";")[0].strip().lower()

    @property
    def length(self) -> int | None:
        stated = self.headers.get("Content-Length", "")
        return int(stated) if re.fullmatch(r"[0-9]{1,18}", stated) else None

    @property
    def content_range(self) -> ContentRange | None:
        """Where the body lies in its file, or None if it is a whole file."""
        if self.status != 206:
            return None
        number = "([0-9]{1,18})"
        stated = re.fullmatch(
            rf"(?i)bytes {number}-{number}/(?:{number}|\*)", self.headers.get("Content-Range", "")
        )
        if not stated:
            return ContentRange(None, None)
        part = ContentRange(int(stated[1]), int(stated[3]) if stated[3] else None)
        return None if part == (0, int(stated[2]) + 1) else part

    @property
    def offset(self) -> int:
        """Where the body begins in its file, or 0 if the server does not say."""
        return (self.content_range and self.content_range.offset) or 0

    @property
    def total(self) -> int | None:
        """The length of the whole file."""
        return self.content_range.total if self.content_range else self.length

    def uncached(self, body: bytes) -> Reply:
        """Returns a reply with this body, and headers that make the client ask again next time."""
        reply = Reply(self.status, self.headers, body).without(*_CACHING)
        reply.headers["Cache-Control"] = "no-store"
        return reply

    def replaced(self, body: bytes) -> Reply:
        """Returns a reply with other bytes under the same headers. A range's must be as many as before."""
        reply = self.uncached(body).without(*_OF_THE_BYTES)
        return reply if self.content_range else replace(reply.without("Content-Range"), status=200)


def refusal(reason: str) -> Reply:
    headers = Headers({"Content-Type": "text/plain; charset=utf-8", "Cache-Control": "no-store"})
    return Reply(403, headers, f"This video is blocked ({reason}).\n".encode())


def canonical(url: str) -> str:
    """Returns one spelling for a URL, however a playlist, a player or a proxy writes it."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2].lower().removesuffix(_DEFAULT_PORTS.get(parts.scheme, ""))
    return unquote(f"{parts.scheme}://{host}{parts.path}?{parts.query}".removesuffix("?"))
