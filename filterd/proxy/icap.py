"""An ICAP server (RFC 3507) with one service, which modifies responses."""

import asyncio
import logging
import re
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from http.client import responses
from urllib.parse import unquote, unquote_to_bytes, urlsplit

from filterd.proxy.body import LAST_CHUNK, SILENT_S, Body, chunk
from filterd.proxy.exchange import Client, Headers, Reply, Response

log = logging.getLogger(__name__)

MAX_HEAD_BYTES = 1 << 20
_MAX_FIRST_LINE = 2048
_MAX_CONNECTIONS = 4096
_OFFER = "Methods: RESPMOD\r\nAllow: 204\r\nPreview: 4096\r\nTransfer-Preview: *\r\n"
_HEAD_S = 120.0  # longer than Squid keeps an idle connection
_END = b"\r\n\r\n"
_TAG = secrets.token_hex(8)

ResponseHandler = Callable[[Response, Body], Awaitable[Reply | None]]
"""None lets the response pass as it is."""


class IcapServer:
    """Serves ICAP connections, and has `answer` decide on each response.

    The service's path is the token, so that nobody but the proxy can use it or speak for a client.
    """

    def __init__(self, token: bytes, answer: ResponseHandler) -> None:
        self._path, self._answer = b"/" + token, answer
        self._connections: set[asyncio.Task[None]] = set()

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._connections) >= 2 * _MAX_CONNECTIONS:
            writer.close()
            return
        self._connections.add(task := asyncio.create_task(self._serve(reader, writer)))
        task.add_done_callback(self._connections.discard)

    def hang_up(self) -> None:
        for task in self._connections:
            task.cancel()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(OSError, EOFError):
                while await self._exchange(reader, writer):
                    await _flush(writer)
        except ValueError, asyncio.LimitOverrunError:
            writer.write(_head("400 Bad Request"))
        except Exception:
            log.exception("proxy: a response could not be handled")
        finally:
            writer.close()

    async def _exchange(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> bool:
        """Handles one ICAP request. Returns False if the connection is of no further use."""
        async with asyncio.timeout(_HEAD_S):
            (method, service, *_), _ = _parse(await _first_line(reader))
            if not secrets.compare_digest(unquote_to_bytes(urlsplit(service).path), self._path):
                writer.write(_head("403 The path must be the proxy token"))
                return False
            _, icap = _parse(b"\r" + await reader.readuntil(_END[1:]))
            if method == "OPTIONS":
                writer.write(_head("200 OK", f"{_OFFER}Max-Connections: {_MAX_CONNECTIONS}\r\n"))
                return True
            layout = re.fullmatch(
                r"req-hdr=0, *res-hdr=\d+, *(res|null)-body=\d+", icap.get("Encapsulated", "")
            )
            if method != "RESPMOD" or not layout:
                raise ValueError("it must be RESPMOD, with the request's and the response's headers")
            (verb, url, *_), _ = _parse(await reader.readuntil(_END))
            (_, status, *_), headers = _parse(await reader.readuntil(_END))
        response = Response(_client(icap), url, int(status), headers, "X-Streamed" in icap, verb)
        original = Reply(response.status, headers, b"")
        body = Body(reader, writer, partial(_begin, writer), "Preview" in icap)
        body.ended = bodiless = layout[1] == "null"
        keeps_a_copy = "204" in icap.get("Allow", "")
        body.opening = None if keeps_a_copy else original
        reply = await self._answer(response, body)
        body.opening = None
        if reply:
            if not _replace(writer, body, reply):
                return False
        elif body.opened is None and (body.in_preview or keeps_a_copy):
            writer.write(_head("204 No Content"))
        elif bodiless:
            _begin(writer, original, "null")
        elif body.releasable is not None and body.opened:  # it has begun otherwise than the body does
            return False
        else:
            await _echo(writer, body, original)
        await _flush(writer)
        await body.discard()
        return True


async def _first_line(reader: asyncio.StreamReader) -> bytes:
    """Reads a request's first line, up to a small limit.

    It holds the token, without which nobody may fill a buffer of `MAX_HEAD_BYTES`.
    """
    line = b""
    while (character := await reader.readexactly(1)) != b"\r":
        line += character
        if len(line) > _MAX_FIRST_LINE:
            raise ValueError("the first line is too long")
    return line


def _replace(writer: asyncio.StreamWriter, body: Body, reply: Reply) -> bool:
    """Sends a reply in place of the original.

    It returns False if that cannot follow what has gone out already. The client then sees its download break
    off.
    """
    length = str(len(reply.body))
    if body.opened is None:
        reply = reply.without("Transfer-Encoding")
        reply.headers["Content-Length"] = length
        _begin(writer, reply)
    elif (
        body.has_passed
        or reply.status != body.opened.status
        or reply.headers.get("Content-Encoding") != body.opened.headers.get("Content-Encoding")
        or body.opened.headers.get("Content-Length", length) != length
        or not reply.body.startswith(body.released)
    ):
        return False
    writer.write(chunk(reply.body[len(body.released) :]) + LAST_CHUNK)
    return True


async def _echo(writer: asyncio.StreamWriter, body: Body, original: Reply) -> None:
    if body.opened is None:
        _begin(writer, original)
    del body.data[: len(body.released)]
    while True:
        writer.write(chunk(body.data))
        body.data.clear()
        if body.ended:
            break
        await _flush(writer)
        await body.more()
    writer.write(LAST_CHUNK)


def _begin(writer: asyncio.StreamWriter, reply: Reply, body: str = "res") -> None:
    lines = [
        f"HTTP/1.1 {reply.status} {responses.get(reply.status, '')}",
        *map(": ".join, reply.headers.items()),
    ]
    http = "\r\n".join(lines).encode(errors="surrogateescape") + _END
    writer.write(_head("200 OK", sections=f"res-hdr=0, {body}-body={len(http)}") + http)


def _head(status: str, headers: str = "", sections: str = "null-body=0") -> bytes:
    return f'ICAP/1.0 {status}\r\nISTag: "{_TAG}"\r\n{headers}Encapsulated: {sections}\r\n\r\n'.encode()


async def _flush(writer: asyncio.StreamWriter) -> None:
    async with asyncio.timeout(SILENT_S):
        await writer.drain()


def _parse(head: bytes) -> tuple[list[str], Headers]:
    """Returns the words of the first line, and the headers."""
    first, *lines = head.removesuffix(_END).decode(errors="surrogateescape").split("\r\n")
    pairs = (line.partition(":") for line in lines)
    return first.split(" "), Headers([(name, value.strip(" \t")) for name, _, value in pairs])


def _client(icap: Headers) -> Client:
    groups = (group.strip() for line in icap.getall("X-Client-Groups", ()) for group in line.split(","))
    user = unquote(icap.get("X-Client-Username", ""))
    return Client(icap.get("X-Client-IP", ""), user or None, frozenset(filter(None, groups)))
