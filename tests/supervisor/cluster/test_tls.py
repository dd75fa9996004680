import asyncio
from contextlib import suppress

import pytest

from filterd.supervisor.cluster.tls import TlsIdentity


@pytest.mark.parametrize("stranger", [None, "client", "server"])
async def test_only_the_two_who_know_each_other_can_talk(stranger):
    client, server, other = TlsIdentity(), TlsIdentity(), TlsIdentity()
    admitted, answer = [], b""

    def greet(_, writer):
        admitted.append(True)
        writer.write(b"hello")
        writer.close()

    serving = (other if stranger == "server" else server).context(client.certificate, server=True)
    asking = (other if stranger == "client" else client).context(server.certificate, server=False)
    async with await asyncio.start_server(greet, "127.0.0.1", ssl=serving) as address:
        with suppress(OSError):
            reader, writer = await asyncio.open_connection(*address.sockets[0].getsockname(), ssl=asking)
            answer = await reader.read()
            writer.close()
    assert (admitted, answer) == (([], b"") if stranger else ([True], b"hello"))
