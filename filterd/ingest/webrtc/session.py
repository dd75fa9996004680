"""Receives video over WebRTC. No STUN or TURN server is asked, and no name is looked up by multicast."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import aioice.ice
import av
from aioice.ice import get_host_addresses
from aiortc import RTCBundlePolicy, RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from aiortc.mediastreams import MediaStreamError, MediaStreamTrack
from aiortc.sdp import candidate_from_sdp

from filterd.core.errors import SourceError
from filterd.ingest.pictures import PictureMaker
from filterd.ingest.source import Chunk
from filterd.ingest.timestamps import TimestampMapper
from filterd.ingest.webrtc.aiortc_patches import DecodedFrame, install

_CLOCK_HZ = 90_000
_MAX_TRACKS = 4
_MAX_CANDIDATES = 100
_CONNECT_S = 20.0
_GAP_S = 0.15
_NO_CODEC = "its video codec is not supported; WebRTC takes VP8, or H.264 in the Baseline profile"
# Browsers hide their addresses behind .local names. Their connectivity checks reveal the address anyway,
# provided that the list of candidates is left open.
_UNUSED_LINES = re.compile(r"^a=(candidate:.*\.local |end-of-candidates).*\n?", re.MULTILINE)
_TRANSPORT_LINES = re.compile(r"^a=(?:ice-ufrag|ice-pwd|fingerprint|setup|rtcp-mux)\b.*\n", re.MULTILINE)


def use_addresses(addresses: Sequence[str]) -> None:
    """Sets the local addresses for media, by default all. aioice has no option, and omits loopback."""
    aioice.ice.get_host_addresses = lambda use_ipv4, use_ipv6: (
        list(addresses) or [*get_host_addresses(use_ipv4, use_ipv6), "127.0.0.1"]
    )


@dataclass(frozen=True, slots=True)
class ReceivedFrame:
    """A decoded picture and its time by the RTP clock. `lost` tells that pictures are missing before it."""

    frame: av.VideoFrame
    time_s: float
    lost: bool


class WebrtcSession:
    """One peer connection that receives one video track. Its first audio track goes to `on_sound`."""

    def __init__(self) -> None:
        install()
        self.on_sound: Callable[[av.AudioFrame], None] = lambda _: None
        self._peer = RTCPeerConnection(
            RTCConfiguration(iceServers=[], bundlePolicy=RTCBundlePolicy.MAX_BUNDLE)
        )
        self._candidates = 0
        self._drains: list[asyncio.Task[None]] = []

    async def offer(self) -> str:
        self._peer.addTransceiver("video", "recvonly")
        self._peer.addTransceiver("audio", "recvonly")
        await self._peer.setLocalDescription(await self._peer.createOffer())
        return self._peer.localDescription.sdp

    async def answer(self, offer: str) -> str:
        await self.accept(offer, "offer")
        await self._peer.setLocalDescription(await self._peer.createAnswer())
        answer = self._peer.localDescription.sdp
        if "m=video 0 " in answer:
            raise SourceError(_NO_CODEC)
        return answer.replace(
            "a=rtcp-mux\r\n", "a=rtcp-mux\r\na=rtcp-mux-only\r\n"
        )  # RFC 9725, section 4.4.1

    async def trickle(self, fragment: str) -> None:
        """Takes candidates that the peer found after its offer. Those that are of no use are passed over."""
        for line in re.findall(r"^a=candidate:(.*\S)", _UNUSED_LINES.sub("", fragment), re.MULTILINE):
            with suppress(Exception):  # as in `accept`
                self._candidates += 1
                candidate = candidate_from_sdp(line)
                candidate.sdpMLineIndex = 0  # all tracks are bundled on the first
                if self._candidates <= _MAX_CANDIDATES:
                    await self._peer.addIceCandidate(candidate)

    async def accept(self, sdp: str, kind: str) -> None:
        """Takes the peer's description, whose `kind` is "offer" or "answer"."""
        tracks = re.findall(r"^m=(\w+)", sdp, re.MULTILINE)
        if tracks.count("video") != 1 or len(tracks) > _MAX_TRACKS:
            raise SourceError(f"the {kind} must have one video track, and at most {_MAX_TRACKS} tracks")
        try:
            await self._peer.setRemoteDescription(
                RTCSessionDescription(_UNUSED_LINES.sub("", _unbundled(sdp)), kind)
            )
        except Exception as error:  # aiortc's parser fails in many ways, assertions included
            raise SourceError(f"the {kind} is not a valid WebRTC session description") from error
        receivers = [receiver for receiver in self._peer.getReceivers() if receiver.track]
        video = [receiver for receiver in receivers if receiver.track.kind == "video"]
        if not video:
            raise SourceError(_NO_CODEC if "a=recvonly" not in sdp else f"the {kind} sends no video")
        self._video = video[0].track
        sounds = [receiver.track for receiver in receivers if receiver not in video]
        self._drains = [asyncio.create_task(self._drain(track, track is sounds[0])) for track in sounds]

    async def frames(self, silence_s: float | None) -> AsyncIterator[ReceivedFrame]:
        """Yields pictures until the peer leaves. Take them promptly: aiortc queues them without limit."""
        timeout_s: float | None = _CONNECT_S
        previous_s = 0.0
        while True:
            try:
                async with asyncio.timeout(timeout_s):
                    decoded: object = await self._video.recv()
            except MediaStreamError:
                return
            except TimeoutError:
                raise SourceError("timed out waiting for video; can UDP pass between the peers?") from None
            if isinstance(decoded, SourceError):
                raise decoded
            assert isinstance(decoded, DecodedFrame)
            timeout_s, time_s = silence_s, (decoded.frame.pts or 0) / _CLOCK_HZ
            step_s, previous_s = time_s - previous_s, time_s
            yield ReceivedFrame(decoded.frame, time_s, decoded.lost and step_s > _GAP_S)

    async def close(self) -> None:
        for drain in self._drains:
            drain.cancel()
        await self._peer.close()

    async def _drain(self, track: MediaStreamTrack, heard: bool) -> None:
        with suppress(MediaStreamError):
            while True:
                frame = await track.recv()
                if heard and isinstance(frame, av.AudioFrame):
                    self.on_sound(frame)


def _unbundled(sdp: str) -> str:
    """Gives each `bundle-only` section (RFC 9143) the port and transport that it shares, for aiortc."""
    head, *sections = re.split(r"(?m)^(?=m=)", sdp)
    shared = next((found for each in sections if (found := _TRANSPORT_LINES.findall(each))), [])
    for number, section in enumerate(sections):
        if "a=bundle-only" in section:
            section = re.sub(r"(?m)^a=bundle-only.*\n?", "", _TRANSPORT_LINES.sub("", section))
            sections[number] = re.sub(r"^(m=\w+) 0 ", r"\1 9 ", section).rstrip() + "\r\n" + "".join(shared)
    return "".join([head, *sections])


class FrameChunker:
    """Turns one session's frames into chunks, as `Source` does packets. `start_s` is asked at the first."""

    def __init__(self, start_s: Callable[[], float]) -> None:
        self._start_s = start_s
        self._clocks: tuple[TimestampMapper, PictureMaker] | None = None

    def decode(self, received: ReceivedFrame) -> list[Chunk]:
        if self._clocks is None:
            start_s = self._start_s()
            self._clocks = TimestampMapper(start_s, live=True), PictureMaker(start_s)
        timeline, maker = self._clocks
        picture = maker.make(received.frame, timeline.place(received.time_s))
        return [Chunk(None, picture.position_s, (picture,), received.lost)]

    def skip(self) -> None:
        """Does nothing: frames arrive decoded, so leaving some out harms no others."""
