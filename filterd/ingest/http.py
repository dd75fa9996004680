"""HTTP requests to a configured peer, with failures in words that hold no URL."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path

import aiohttp

from filterd.core.errors import SourceError
from filterd.core.network import cause_of_failure
from filterd.ingest.address import Address
from filterd.ingest.opening import REFUSED_LOGIN, UNKNOWN_PATH

_LONGEST_S = 900.0


class RefusedError(SourceError):
    """The server was reached, and said no."""


@asynccontextmanager
async def http_request(
    method: str, url: str, peer: Address, silence_s: float, json: bytes | None = None
) -> AsyncIterator[aiohttp.ClientResponse]:
    """Makes a request and yields its reply, if that is a success.

    `peer` gives the headers and the TLS settings. Only a GET follows redirects: a login that sends us to its
    form has not said yes.
    """
    headers = peer.request_headers | ({"Content-Type": "application/json"} if json else {})
    timeout = aiohttp.ClientTimeout(_LONGEST_S, sock_connect=silence_s, sock_read=silence_s)
    try:
        tls = peer.verify_tls and _trusting(peer.ca_file)
        async with (
            aiohttp.ClientSession(headers=headers, timeout=timeout) as session,
            session.request(method, url, data=json, ssl=tls, allow_redirects=method == "GET") as reply,
        ):
            if reply.status >= 300:
                known = {401: REFUSED_LOGIN, 404: UNKNOWN_PATH}
                raise RefusedError(known.get(reply.status, f"the server answered {reply.status}"))
            yield reply
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise SourceError(cause_of_failure(error)) from None


async def read_at_most(reply: aiohttp.ClientResponse, limit_mib: int) -> bytes:
    content = bytearray()
    async for piece in reply.content.iter_any():
        content += piece
        if len(content) > limit_mib << 20:
            raise SourceError(f"it is larger than the limit of {limit_mib} MiB")
    return bytes(content)


@cache
def _trusting(ca_file: Path | None) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=ca_file)
