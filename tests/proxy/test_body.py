"""A proxy that stalls as Squid can: after a full buffer it sends no more until it is sent something."""

import asyncio

import pytest

from filterd.proxy.body import LAST_CHUNK, chunk
from filterd.proxy.exchange import refusal
from filterd.proxy.icap import IcapServer

PIECES = [bytes([65 + index]) * 65_535 for index in range(4)]
WHOLE = b"".join(PIECES)


@pytest.mark.parametrize(
    ("decide", "expected"),
    [
        (lambda response: None, WHOLE),
        (lambda response: response.replaced(b"AA".ljust(len(WHOLE))), b"AA".ljust(len(WHOLE))),
        (lambda response: response.replaced(bytes(len(WHOLE))), None),
        (lambda response: response.replaced(b"AA"), None),
        (lambda response: refusal("explicit"), None),
    ],
    ids=["allowed", "fitting slate", "other beginning", "other length", "refused"],
)
async def test_a_stalled_body_is_coaxed_along_and_ends_whole_or_breaks_off(decide, expected):
    async def answer(response, body):
        while not body.ended:
            await body.more()
        return decide(response)

    async def read_chunk():
        size = int(await reader.readline() or b"-1", 16)
        return None if size < 0 else (await reader.readexactly(size + 2))[:-2]

    icap = IcapServer(b"t", answer)
    async with await asyncio.start_server(icap.accept, "127.0.0.1", 0) as server:
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        writer.write(b"RESPMOD icap://h/t ICAP/1.0\r\nEncapsulated: req-hdr=0, res-hdr=1, res-body=2\r\n\r\n")
        writer.write(
            b"GET http://h/ HTTP/1.1\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(WHOLE)
        )
        writer.write(chunk(PIECES[0]))
        assert (await reader.readuntil(b"\r\n\r\n")).startswith(b"ICAP/1.0 200 ")
        await reader.readuntil(b"\r\n\r\n")
        early = b""
        for piece in PIECES[1:3]:
            writer.write(chunk(piece))
            early += await read_chunk()
        assert early == b"AA"
        writer.write(chunk(PIECES[3]) + LAST_CHUNK)
        rest = await read_chunk()
        assert (rest and early + rest) == expected
        writer.close()
        icap.hang_up()


async def test_one_connection_too_many_is_closed(monkeypatch):
    monkeypatch.setattr("filterd.proxy.icap._MAX_CONNECTIONS", 1)
    icap, answers = IcapServer(b"t", None), []
    async with await asyncio.start_server(icap.accept, "127.0.0.1", 0) as server:
        peers = [await asyncio.open_connection(*server.sockets[0].getsockname()) for _ in range(3)]
        assert await peers[2][0].read() == b""
        for reader, writer in peers[:2]:
            writer.write(b"OPTIONS icap://h/t ICAP/1.0\r\n\r\n")
            answers.append(await reader.readline())
        assert answers == [b"ICAP/1.0 200 OK\r\n"] * 2
        for _, writer in peers:
            writer.close()
        icap.hang_up()
