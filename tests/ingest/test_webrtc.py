import asyncio

import pytest

from filterd.errors import SourceError
from filterd.ingest.webrtc import Session, use_addresses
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
    other, session = Session(), Session()
    offer = (await other.offer()).replace("recvonly", "sendonly")
    with pytest.raises(SourceError, match=cause):
        await session.answer(spoil(offer))
    await other.close()
    await session.close()


async def test_sound_that_nobody_listens_to_does_not_pile_up():
    use_addresses(["127.0.0.1"])
    session = Session()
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
