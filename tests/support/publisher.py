"""A WebRTC peer on loopback that misbehaves when it is told to."""

import asyncio
import itertools
import random
import threading
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from fractions import Fraction

import av
from aiortc import MediaStreamTrack, RTCConfiguration, RTCPeerConnection, RTCRtpSender, RTCSessionDescription

from filterd.ingest.webrtc.session import use_addresses
from tests.support.camera import FPS, encode, encoder_for, too_large_key
from tests.support.footage import face, scenery
from tests.support.servers import wait_for


class Track(MediaStreamTrack):
    def __init__(self, kind, frames):
        super().__init__()
        self.kind, self._frames = kind, frames

    async def recv(self):
        return await anext(self._frames)


async def silence():
    for index in itertools.count():
        await asyncio.sleep(0.02)
        frame = av.AudioFrame(format="s16", layout="mono", samples=960)
        frame.planes[0].update(bytes(frame.planes[0].buffer_size))
        frame.pts, frame.sample_rate, frame.time_base = 960 * index, 48_000, Fraction(1, 48_000)
        yield frame


@dataclass(eq=False)
class Publisher:
    """Films scenery or a face, and sends a key frame when asked. Its fields may be changed at any time."""

    shows_face: bool = False
    codec: str = "H264"
    sounds: int = 0  # audio tracks
    loss: float = 0.0  # the share of packets
    key_packets: int = 0  # H.264 key frames are filled up to so many
    too_large: bool = False
    frozen: bool = False
    wants_key: bool = True
    lost_packets: int = 0

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()
        self._peers = []
        return self

    def __exit__(self, *_):
        self.frozen = False
        for peer in self._peers:
            self._run(peer.close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def offer(self):
        return self._run(self._offer())

    def accept(self, answer):
        self._run(self._peers[-1].setRemoteDescription(RTCSessionDescription(answer, "answer")))

    def publish(self, url):
        """By WHIP, as soon as the stream is ready."""
        request = urllib.request.Request(url, self.offer().encode(), {"Content-Type": "application/sdp"})

        def post():
            try:
                return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).read()
            except urllib.error.HTTPError as refusal:
                if refusal.code != 503:
                    raise
                time.sleep(0.5)

        self.accept(wait_for(post).decode())

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _offer(self):
        use_addresses(["127.0.0.1"])
        self._peers.append(peer := RTCPeerConnection(RTCConfiguration(iceServers=[])))
        video = peer.addTransceiver(Track("video", self._film()), "sendonly")
        codecs = RTCRtpSender.getCapabilities("video").codecs
        video.setCodecPreferences([codec for codec in codecs if codec.name in (self.codec, "rtx")])
        video.sender._send_keyframe = lambda: setattr(self, "wants_key", True)
        for _ in range(self.sounds):
            peer.addTransceiver(Track("audio", silence()), "sendonly")
        await peer.setLocalDescription(await peer.createOffer())
        transport, rng, counts = video.sender.transport, random.Random(0), itertools.count()
        send = transport._send_rtp

        async def send_badly(data):
            if next(counts) % 8 == 0:
                await asyncio.sleep(0.001)  # real senders spread a large frame out, too
            if rng.random() < self.loss:
                self.lost_packets += 1
            else:
                await send(data)

        transport._send_rtp = send_badly
        return peer.localDescription.sdp

    async def _film(self):
        encoder, began_s = encoder_for(self.codec, (320, 180)), time.monotonic()
        for index in itertools.count():
            await asyncio.sleep(1 / FPS)
            while self.frozen:
                time.sleep(0.05)  # holds up the whole peer, which then answers nothing
            is_key, self.wants_key = self.wants_key, False
            data = encode(encoder, face() if self.shows_face else scenery(index), index, is_key)
            if is_key and self.key_packets:
                data += b"\0\0\0\1\x0c" + b"\xff" * 1200 * self.key_packets + b"\x80"
            packet = av.Packet(too_large_key(self.codec) if self.too_large else data)
            packet.pts, packet.time_base = round(1000 * (time.monotonic() - began_s)), Fraction(1, 1000)
            yield packet
