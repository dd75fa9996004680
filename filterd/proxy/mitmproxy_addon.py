"""A mitmproxy add-on that shows every response to filterd, and imports nothing of it.

FILTERD_ICAP=icap://127.0.0.1:1344/TOKEN mitmdump -s mitmproxy_addon.py
"""

import asyncio
import logging
import os
import re
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO
from urllib.parse import quote, urlsplit

from mitmproxy import ctx, http

SERVICE = os.environ.get("FILTERD_ICAP", "")
MAX_BYTES = int(os.environ.get("FILTERD_MAX_MB", "64")) * 1_000_000
_PREVIEW_BYTES = 4096
_NEAR_START = 4 << 20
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
_TEXT = re.compile(rb"[^\x00-\x08]{8,}")
_threads = ThreadPoolExecutor(256)


def running() -> None:
    ctx.options.update(stream_large_bodies=str(MAX_BYTES))


def requestheaders(flow: http.HTTPFlow) -> None:
    """A plain video file can only be judged whole, so for a range near its start all of it is fetched."""
    headers = flow.request.headers
    named = urlsplit(flow.request.path).path.lower().endswith(_FILE_NAMES)
    wanted = re.fullmatch(r"bytes=(\d{1,18})-(\d{0,18})", headers.get("Range", ""))
    if wanted and int(wanted[1]) <= _NEAR_START and named and headers.get("Sec-Fetch-Dest") != "empty":
        flow.metadata["filterd_range"] = wanted.groups(), headers.pop("If-Range", None)
        del headers["Range"]


def responseheaders(flow: http.HTTPFlow) -> None:
    """What is too large or has no end cannot be held back, and is streamed if its beginning may pass."""
    response, guard = flow.response, _guard(flow)
    media_type = response.headers.get("Content-Type", "").lower()
    endless = "Content-Length" not in response.headers and media_type.startswith(_ENDLESS)
    if media_type.startswith("audio/") and re.search("mpegurl|mp4", media_type):
        endless = False
    if response.stream or endless:
        response.stream = guard
        return

    class Guarded(http.Response):  # type: ignore[misc]
        """When a body outgrows its limit, mitmproxy sets `stream` to True without calling any hook."""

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
    if "filterd_range" in flow.metadata and flow.response.status_code == 200 and body:
        _cut(flow.response, *flow.metadata["filterd_range"])


def _guard(flow: http.HTTPFlow) -> Callable[[bytes], list[bytes]]:
    """mitmproxy cannot wait here, so this blocks it. filterd answers for a beginning without decoding."""
    held = bytearray()
    passes: bool | None = None

    def guard(data: bytes) -> list[bytes]:
        nonlocal passes
        if passes is None:
            held.extend(data)
            is_feed = "Content-Length" not in flow.response.headers and _TEXT.fullmatch(held)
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


def _hang_up(flow: http.HTTPFlow) -> None:
    """`flow.kill()` takes effect only when the body ends, which it may never do."""
    flow.kill()
    if handler := ctx.master.addons.get("proxyserver").connections.get(flow.client_conn.id):
        handler.transports[flow.client_conn].handler.cancel("filterd blocked the response")


def _ask(flow: http.HTTPFlow, response: http.Response, body: bytes, streamed: bool) -> http.Response | None:
    """One ICAP exchange. None if the response may pass as it is."""
    service = urlsplit(SERVICE)
    if not service.hostname:
        raise ValueError("FILTERD_ICAP is not set")
    request = flow.request
    # A client can write any Host header, so in transparent mode the name is the one that TLS verified.
    host = flow.server_conn.sni if request.scheme == "https" and flow.server_conn.sni else request.host
    url = f"{request.scheme}://{f'[{host}]' if ':' in host else host}:{request.port}{request.path}"
    asked = f"{request.method} {url} HTTP/1.1\r\n\r\n".encode(errors="surrogateescape")
    answered = b"HTTP/1.1 %d \r\n%b\r\n" % (response.status_code, bytes(response.headers))
    preview, rest = body[:_PREVIEW_BYTES], body[_PREVIEW_BYTES:]
    lines = [
        f"RESPMOD {SERVICE} ICAP/1.0",
        f"Encapsulated: req-hdr=0, res-hdr={len(asked)}, res-body={len(asked) + len(answered)}",
        f"Preview: {len(preview)}",
        "Allow: 204",
        f"X-Client-IP: {flow.client_conn.peername[0]}",
        f"X-Client-Username: {quote(flow.metadata.get('proxyauth', ('',))[0])}",
        *(["X-Streamed: yes"] if streamed else []),
    ]
    head = "\r\n".join([*lines, "", ""]).encode() + asked + answered
    address = service.hostname, service.port or 1344
    with socket.create_connection(address, _PREVIEW_S) as link, link.makefile("rb") as replies:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        link.settimeout(_PREVIEW_S if streamed else _VERDICT_S)
        link.sendall(head + _chunk(preview) + (b"0\r\n\r\n" if rest else b"0; ieof\r\n\r\n"))
        status, _ = _read_head(replies)
        if status == 100:
            link.sendall(_chunk(rest) + b"0\r\n\r\n")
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


def _read_head(replies: BinaryIO) -> tuple[int, list[tuple[bytes, bytes]]]:
    _, status, *_ = replies.readline().split()
    lines = iter(lambda: replies.readline().rstrip(b"\r\n"), b"")
    return int(status), [(name, value) for name, _, value in (line.partition(b": ") for line in lines)]


def _cut(response: http.Response, ends: tuple[str, str], version: str | None) -> None:
    if version and version not in (response.headers.get("ETag"), response.headers.get("Last-Modified")):
        return
    start, size = int(ends[0]), len(response.raw_content)
    part = response.raw_content[start : int(ends[1] or size) + 1]
    response.status_code, response.reason = (
        (206, "Partial Content") if part else (416, "Range Not Satisfiable")
    )
    response.raw_content = part
    response.headers.pop("Transfer-Encoding", None)
    response.headers["Content-Length"] = str(len(part))
    response.headers["Content-Range"] = f"bytes {f'{start}-{start + len(part) - 1}' if part else '*'}/{size}"
