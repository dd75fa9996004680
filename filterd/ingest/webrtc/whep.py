"""Pulls video from a WHEP server."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import aiohttp
from yarl import URL

from filterd.core.errors import SourceError
from filterd.core.network import cause_of_failure
from filterd.ingest.address import Address
from filterd.ingest.opening import REFUSED_LOGIN, UNKNOWN_PATH
from filterd.ingest.webrtc.session import WebrtcSession

_MAX_ANSWER_BYTES = 1 << 16


@asynccontextmanager
async def whep_session(address: Address, timeout_s: float) -> AsyncIterator[WebrtcSession]:
    url = URL("http" + address.with_login[len("whep") :])
    headers = address.request_headers | {"Content-Type": "application/sdp"}
    if address.password and not url.user:
        url = url.with_user(None)
        headers["Authorization"] = f"Bearer {address.password.get_secret_value()}"
    session, resource = WebrtcSession(), None
    async with aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout(2 * timeout_s)) as http:
        try:
            try:
                tls = address.verify_tls and ssl.create_default_context(cafile=address.ca_file)
                async with http.post(url, data=await session.offer(), ssl=tls) as reply:
                    answer = await _answer_in(reply)
                    resource = url.join(URL(reply.headers.get("Location", "")))
            except (aiohttp.ClientError, OSError, ValueError) as error:
                raise SourceError(cause_of_failure(error)) from None
            await session.accept(answer, "answer")
            yield session
        finally:
            await session.close()
            if resource and (resource.host, resource.port) == (url.host, url.port):
                with suppress(aiohttp.ClientError, OSError):
                    await http.delete(resource, ssl=tls, timeout=aiohttp.ClientTimeout(1))


async def _answer_in(reply: aiohttp.ClientResponse) -> str:
    if reply.status not in (200, 201):
        causes = {401: REFUSED_LOGIN, 404: UNKNOWN_PATH, 400: "the server has no VP8 or H.264 to offer (400)"}
        raise SourceError(causes.get(reply.status, f"the server answered with status {reply.status}"))
    try:
        await reply.content.readexactly(_MAX_ANSWER_BYTES)
    except asyncio.IncompleteReadError as whole:
        return whole.partial.decode(errors="replace")
    raise SourceError("the server's answer is larger than the limit of 64 KiB")
