import pytest

from filterd.errors import SourceError
from filterd.ingest.webrtc import Session, use_addresses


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
