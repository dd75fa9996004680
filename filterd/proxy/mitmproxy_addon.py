"""A mitmproxy add-on that shows every response to filterd, and imports nothing of it.

FILTERD_ICAP=icap://127.0.0.1:1344/TOKEN mitmdump -s mitmproxy_addon.py
"""

import asyncio
import logging
import os
import re
import select
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any
from urllib.parse import quote, urlsplit

from mitmproxy import ctx, http

SERVICE = os.environ.get("FILTERD_ICAP", "")
MAX_BYTES = int(os.environ.get("FILTERD_MAX_MB", "64")) * 1_000_000
_PREVIEW_BYTES = 4096
_NEAR_START = 4 << 20
_LAST_CHUNK = b"0\r\n\r\n"
_BUFFER_BYTES = 1 << 18
_FLUSH_S = 1.0  # for what was judged before a block to reach the client
_PREVIEW_S = 5.0
_VERDICT_S = 1300.0  # longer than filterd can be set to take
_FILE_NAMES = (".mp4", ".m4v", ".mov", ".webm", ".mkv")
_ENDLESS = (
    "text/event-stream",
    "audio/",
    "multipart/x-mixed-replace",
    "application/x-ndjson",
    "application/grpc",
)
_FEED = re.compile(rb"(?!\s*--)[^\x00-\x08]{8,}")  # text, but not a camera's boundary line
_SEGMENT_PLAYERS = re.compile("Lavf|LibVLC|libmpv|Kodi|ExoPlayer")
_threads = ThreadPoolExecutor(256)


def running() -> None:
    ctx.options.update(stream_large_bodies=str(MAX_BYTES))


def requestheaders(flow: http.HTTPFlow) -> None:
    """Asks for all of a plain video file if a range near its start is wanted.

    Such a file can only be judged from its start.
    """
    headers = flow.request.headers
    wanted = re.fullmatch(r"bytes=(\d{1,18})-(\d{0,18})", headers.get("Range", ""))
    by_script = headers.get("Sec-Fetch-Dest") == "empty"
    is_segment = by_script or (
        wanted and wanted[2] and _SEGMENT_PLAYERS.search(headers.get("User-Agent", ""))
    )
    if wanted and int(wanted[1]) <= _NEAR_START and _is_named(flow) and not is_segment:
        flow.metadata["filterd_range"] = wanted.groups(), headers.pop("If-Range", None)
        del headers["Range"]


def responseheaders(flow: http.HTTPFlow) -> None:
    """Streams a response that is too large or has no end, as far as it may pass.

    Such a response cannot be held back.
    """
    response = flow.response
    media_type = response.headers.get("Content-Type", "").lower()
    endless = "Content-Length" not in response.headers and media_type.startswith(_ENDLESS)
    if media_type.startswith("audio/") and re.search("mpegurl|mp4", media_type):
        endless = False
    if response.stream and "Content-Length" in response.headers:
        response.stream = _StreamedBody(flow)
        return
    guard = _guard(flow)
    if response.stream or endless:
        response.stream = guard
        return

    class Guarded(http.Response):  # type: ignore[misc]
        """A response that goes through the guard if it comes to be streamed.

        When a body outgrows its limit, mitmproxy sets `stream` to True without calling any hook.
        """

        def __setattr__(self, name: str, value: Any) -> None:
            super().__setattr__(name, guard if name == "stream" and value else value)

    response.__class__ = Guarded


async def response(flow: http.HTTPFlow) -> None:
    original = flow.response
    if original.stream or original.status_code == 101:
        return
    # mitmproxy carries on after an add-on's exception, so the refusal is put in place first.
    flow.response = http.Response.make(
        502, "The video filter does not answer.\n", {"Cache-Control": "no-store"}
    )
    body = original.raw_content or b""
    try:
        reply = await asyncio.get_running_loop().run_in_executor(_threads, _ask, flow, original, body, False)
    except (OSError, ValueError) as error:
        logging.warning("filterd cannot be asked: %s", error)
        return
    flow.response = reply or original
    if body:
        content = flow.response.raw_content
        flow.response.raw_content = content[_narrow(flow, len(content))]


def error(flow: http.HTTPFlow) -> None:
    if flow.response and isinstance(streamed := flow.response.stream, _StreamedBody):
        streamed.close()


class _StreamedBody:
    """Streams a large body through filterd, which gives it back as it is judged.

    mitmproxy cannot wait here, so it stands still while filterd judges and its buffers are full.
    """

    def __init__(self, flow: http.HTTPFlow) -> None:
        self._flow, self._original = flow, flow.response.copy()
        self._wanted = _narrow(flow, int(flow.response.headers["Content-Length"]))
        if flow.response.headers.get("Content-Type", "").startswith("video/") or _is_named(flow):
            flow.response.headers["Cache-Control"] = "no-store"
        self._held, self._received, self._passed = bytearray(), bytearray(), bytearray()
        self._link: socket.socket | None = None
        self._passes: bool | None = None
        self._heads = self._sent = 0
        self._ended = False

    def __call__(self, data: bytes) -> list[bytes]:
        try:
            if self._passes is None:
                self._through(data)
            elif self._passes:
                self._passed += data
        except (OSError, ValueError) as problem:
            logging.warning("filterd refuses a large response, or cannot be asked: %s", problem)
            self._passes = False
            asyncio.get_running_loop().call_later(_FLUSH_S if self._heads else 0, _hang_up, self._flow)
        passed, self._passed = bytes(self._passed), bytearray()
        if self._passes is not None or not data:
            self.close()
        start, self._sent = self._sent, self._sent + len(passed)
        piece = passed[max(self._wanted.start - start, 0) : max(self._wanted.stop - start, 0)]
        return [piece] if piece else []

    def close(self) -> None:
        if self._link:
            self._link.close()

    def _through(self, data: bytes) -> None:
        ends = not data
        if self._link is None:
            self._held += data
            if len(self._held) < _PREVIEW_BYTES and not ends:
                return
            self._link, data = _connect(_PREVIEW_S), bytes(self._held[_PREVIEW_BYTES:])
            preview = _chunk(bytes(self._held[:_PREVIEW_BYTES])) + _LAST_CHUNK
            self._link.sendall(
                _request(self._flow, self._original, _PREVIEW_BYTES, "X-Streamed: yes") + preview
            )
            with self._link.makefile("rb", buffering=0) as replies:
                status, _ = _read_head(replies)
            if status == 204:
                self._passes, self._passed = True, self._held
                return
            if status != 100:
                raise ValueError(f"it answered {status}")
            self._link.setblocking(False)
            self._link.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
        self._exchange(self._link, memoryview(_chunk(data) + _LAST_CHUNK * ends), ends)

    def _exchange(self, link: socket.socket, unsent: memoryview, ends: bool) -> None:
        """Sends all, and takes what has come back. At the end it waits for the rest."""
        while not self._ended:
            waits = bool(unsent) or ends
            readable, writable, _ = select.select([link], [link] if unsent else [], [], _VERDICT_S * waits)
            if writable:
                unsent = unsent[link.send(unsent) :]
            if readable:
                if not (piece := link.recv(1 << 20)):
                    raise ConnectionError("it has broken off")
                self._received += piece
                self._unwrap()
            if not (readable or writable):
                if waits:
                    raise TimeoutError
                break

    def _unwrap(self) -> None:
        """Takes ICAP's head, the response's, and each whole chunk out of what was received."""
        received = self._received
        while self._heads < 2 and (end := received.find(b"\r\n\r\n")) >= 0:
            if int(received.split(maxsplit=2)[1]) != (200, self._original.status_code)[self._heads]:
                raise ValueError("it is blocked")
            del received[: end + 4]
            self._heads += 1
        while self._heads == 2 and not self._ended and (start := received.find(b"\r\n", 0, 20) + 2) > 1:
            end = start + int(received[:start], 16)
            if len(received) < end + 2:
                break
            self._passed += received[start:end]
            self._ended = end == start
            del received[: end + 2]


def _guard(flow: http.HTTPFlow) -> Callable[[bytes], list[bytes]]:
    """Returns a stream filter that asks filterd about the beginning of a body.

    The filter blocks mitmproxy, which cannot wait here. filterd answers for a beginning without decoding.
    """
    held = bytearray()
    passes: bool | None = None

    def guard(data: bytes) -> list[bytes]:
        nonlocal passes
        if passes is None:
            held.extend(data)
            is_feed = "Content-Length" not in flow.response.headers and _FEED.fullmatch(held)
            if data and len(held) < _PREVIEW_BYTES and not is_feed:
                return []
            passes, data = False, bytes(held)
            held.clear()
            try:
                passes = _ask(flow, flow.response, data[:_PREVIEW_BYTES], streamed=True) is None
            except (OSError, ValueError) as error:
                logging.warning("filterd cannot be asked: %s", error)
            if not passes:
                _hang_up(flow)
        return [data] if passes and data else []

    return guard


def _is_named(flow: http.HTTPFlow) -> bool:
    return urlsplit(str(flow.request.path)).path.lower().endswith(_FILE_NAMES)


def _hang_up(flow: http.HTTPFlow) -> None:
    """Closes the client's connection.

    `flow.kill()` takes effect only when the body ends, which it may never do.
    """
    if flow.killable:
        flow.kill()
    if handler := ctx.master.addons.get("proxyserver").connections.get(flow.client_conn.id):
        handler.transports[flow.client_conn].handler.cancel("filterd blocked the response")


def _connect(timeout_s: float) -> socket.socket:
    service = urlsplit(SERVICE)
    if not service.hostname:
        raise ValueError("FILTERD_ICAP is not set")
    link = socket.create_connection((service.hostname, service.port or 1344), _PREVIEW_S)
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    link.settimeout(timeout_s)
    return link


def _request(flow: http.HTTPFlow, response: http.Response, preview_bytes: int, *further: str) -> bytes:
    request = flow.request
    # A client can write any Host header, so in transparent mode the name is the one that TLS verified.
    host = flow.server_conn.sni if request.scheme == "https" and flow.server_conn.sni else request.host
    url = f"{request.scheme}://{f'[{host}]' if ':' in host else host}:{request.port}{request.path}"
    asked = f"{request.method} {url} HTTP/1.1\r\n\r\n".encode(errors="surrogateescape")
    answered = b"HTTP/1.1 %d \r\n%b\r\n" % (response.status_code, bytes(response.headers))
    lines = [
        f"RESPMOD {SERVICE} ICAP/1.0",
        f"Encapsulated: req-hdr=0, res-hdr={len(asked)}, res-body={len(asked) + len(answered)}",
        f"Preview: {preview_bytes}",
        f"X-Client-IP: {flow.client_conn.peername[0]}",
        f"X-Client-Username: {quote(flow.metadata.get('proxyauth', ('',))[0])}",
        *further,
    ]
    return "\r\n".join([*lines, "", ""]).encode() + asked + answered


def _ask(flow: http.HTTPFlow, response: http.Response, body: bytes, streamed: bool) -> http.Response | None:
    """Makes one ICAP exchange, and returns the replacement, or None if the response may pass as it is."""
    preview, rest = body[:_PREVIEW_BYTES], body[_PREVIEW_BYTES:]
    head = _request(flow, response, len(preview), "Allow: 204", *["X-Streamed: yes"] * streamed)
    with _connect(_PREVIEW_S if streamed else _VERDICT_S) as link, link.makefile("rb") as replies:
        link.sendall(head + _chunk(preview) + (_LAST_CHUNK if rest else b"0; ieof\r\n\r\n"))
        status, _ = _read_head(replies)
        if status == 100:
            link.sendall(_chunk(rest) + _LAST_CHUNK)
            status, _ = _read_head(replies)
        if status == 204:
            return None
        if status != 200:
            raise ValueError(f"it answered {status}; is the token right?")
        status, fields = _read_head(replies)
        reply = http.Response.make(status)
        reply.headers = http.Headers(fields)
        reply.raw_content = replies.read(int(replies.readline(), 16))
        return reply


def _chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data) if data else b""


def _read_head(replies: IO[bytes] | socket.SocketIO) -> tuple[int, list[tuple[bytes, bytes]]]:
    _, status, *_ = replies.readline().split()
    lines = iter(lambda: replies.readline().rstrip(b"\r\n"), b"")
    return int(status), [(name, value) for name, _, value in (line.partition(b": ") for line in lines)]


def _narrow(flow: http.HTTPFlow, size: int) -> slice:
    """Gives the response the headers of the range that the client asked for, and returns that range."""
    response = flow.response
    ends, version = flow.metadata.get("filterd_range", (None, None))
    changed = version and version not in (response.headers.get("ETag"), response.headers.get("Last-Modified"))
    if not ends or changed or response.status_code != 200:
        return slice(0, size)
    start = int(ends[0])
    stop = max(min(int(ends[1] or size) + 1, size), start)
    fits = stop > start
    response.status_code, response.reason = (
        (206, "Partial Content") if fits else (416, "Range Not Satisfiable")
    )
    response.headers.pop("Transfer-Encoding", None)
    response.headers["Content-Length"] = str(stop - start)
    response.headers["Content-Range"] = f"bytes {f'{start}-{stop - 1}' if fits else '*'}/{size}"
    return slice(start, stop)
