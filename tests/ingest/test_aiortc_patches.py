"""Each of these fails if aiortc or aioice stops using a name that filterd replaces."""

import asyncio
import re
import socket
from contextlib import aclosing

from aiortc import RTCConfiguration, RTCPeerConnection, RTCSessionDescription, VideoStreamTrack
from aiortc.jitterbuffer import JitterBuffer
from aiortc.rtp import RtpPacket

from filterd.ingest.opening import UDP_BUFFER_BYTES
from filterd.ingest.webrtc.aiortc_patches import _JitterBuffer
from filterd.ingest.webrtc.session import WebrtcSession, use_addresses


async def offer():
    use_addresses(["127.0.0.1"])
    session = WebrtcSession()
    try:
        return await session.offer()
    finally:
        await session.close()


async def test_video_passes_through_our_jitter_buffer_and_our_decoder():
    """A session takes frames only from our decoder, and that takes them only from our buffer."""
    use_addresses(["127.0.0.1"])
    session, sender = WebrtcSession(), RTCPeerConnection(RTCConfiguration(iceServers=[]))
    try:
        sender.addTrack(VideoStreamTrack())
        await sender.setLocalDescription(await sender.createOffer())
        answer = await session.answer(sender.localDescription.sdp)
        await sender.setRemoteDescription(RTCSessionDescription(answer, "answer"))
        async with asyncio.timeout(15), aclosing(session.frames(None)) as frames:
            received = await anext(frames)
        assert (received.frame.width, received.frame.height, received.lost) == (640, 480, False)
    finally:
        await session.close()
        await sender.close()


def test_the_buffer_is_not_searched_in_the_middle_of_a_frame(monkeypatch):
    searches, search = [], JitterBuffer._remove_frames
    monkeypatch.setattr(JitterBuffer, "_remove_frames", lambda *given: searches.append(1) or search(*given))
    buffer = _JitterBuffer(512, is_video=True)
    for number in range(100):
        packet = RtpPacket(96, number == 99, number, 0)
        packet._data = b"x"
        _, frames = buffer.add(packet)
    assert [(len(frame.data), frame.number) for frame in frames] == [(100, 0)]
    assert len(searches) == 2


async def test_only_the_chosen_addresses_are_offered():
    assert set(re.findall(r"a=candidate:\S+ \d udp \d+ (\S+)", await offer())) == {"127.0.0.1"}


async def test_media_sockets_ask_for_room_for_a_key_frame(monkeypatch):
    options, set_option = [], socket.socket.setsockopt
    monkeypatch.setattr(
        socket.socket, "setsockopt", lambda sock, *option: options.append(option) or set_option(sock, *option)
    )
    await offer()
    assert (socket.SOL_SOCKET, socket.SO_RCVBUF, UDP_BUFFER_BYTES) in options
