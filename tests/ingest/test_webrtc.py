import asyncio
import re

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from filterd.core.errors import SourceError
from filterd.ingest.address import Address
from filterd.ingest.webrtc.session import WebrtcSession, use_addresses
from filterd.ingest.webrtc.whep import whep_session
from tests.support.publisher import Publisher


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda sdp: "hello", "one video track"),
        (lambda sdp: sdp + sdp[sdp.index("m=video") :], "one video track"),
        (lambda sdp: "m=video", "not a valid"),
        (lambda sdp: sdp.replace("VP8", "AV1").replace("=42", "=64"), "codec is not supported"),
        (lambda sdp: sdp.replace("sendonly", "recvonly"), "sends no video"),
    ],
)
async def test_an_unusable_offer_is_refused_with_its_cause(spoil, cause):
    use_addresses(["127.0.0.1"])
    other, session = WebrtcSession(), WebrtcSession()
    offer = (await other.offer()).replace("recvonly", "sendonly")
    with pytest.raises(SourceError, match=cause):
        await session.answer(spoil(offer))
    await other.close()
    await session.close()


async def test_sound_that_nobody_listens_to_does_not_pile_up():
    use_addresses(["127.0.0.1"])
    session = WebrtcSession()
    with Publisher(sounds=3) as publisher:
        publisher.accept(await session.answer(publisher.offer()))
        sounds = [receiver for receiver in session._peer.getReceivers() if receiver.track.kind == "audio"]
        async for _ in session.frames(60):
            reports = [await receiver.getStats() for receiver in sounds]
            counts = [
                s.packetsReceived for report in reports for s in report.values() if s.type == "inbound-rtp"
            ]
            if len(counts) == 3 and min(counts) > 40:
                break
        await asyncio.sleep(0.1)
        waiting = [receiver.track._queue.qsize() for receiver in sounds]
        await session.close()
    assert max(waiting) < 20


@pytest.mark.parametrize("oddity", ["bundle-only", "trickled"])
async def test_an_offer_may_leave_its_transport_to_another_section_and_its_candidates_for_later(oddity):
    use_addresses(["127.0.0.1"])
    session = WebrtcSession()
    with Publisher(sounds=1) as publisher:
        head, first, second = re.split("(?m)^(?=m=)", publisher.offer())
        candidates = "".join(re.findall("a=candidate.*\n", first))
        if oddity == "bundle-only":
            second = (
                re.sub("a=(ice-|fingerprint|setup|rtcp-mux|candidate).*\n", "", second) + "a=bundle-only\r\n"
            )
            second = re.sub(r" \d+ ", " 0 ", second, count=1)
        offer = head + first + second
        answer = await session.answer(re.sub("a=candidate.*\n", "", offer) if oddity == "trickled" else offer)
        assert answer.count("a=rtcp-mux-only") == answer.count("a=recvonly") == 2
        if oddity == "trickled":  # then only filterd knows where its peer is
            await session.trickle(f"a=candidate:nonsense\r\n{candidates}")
            answer = re.sub("a=(candidate|end-of-candidates).*\n", "", answer)
        publisher.accept(answer)
        assert await anext(session.frames(60))
        await session.close()


@pytest.mark.parametrize(("user", "expected"), [("", "Bearer pw"), ("me@", "Basic bWU6cHc=")])
async def test_a_whep_password_is_a_token_unless_there_is_a_user(user, expected):
    use_addresses(["127.0.0.1"])
    logins = []

    async def refuse(request):
        logins.append(request.headers.get("Authorization"))
        return web.Response(status=401)

    async with RawTestServer(refuse) as server:
        address = Address(url=f"whep://{user}127.0.0.1:{server.port}/tv", password="pw")
        with pytest.raises(SourceError, match="401"):
            async with whep_session(address, 30):
                pass
    assert logins == [expected]
