"""Replacements for aiortc's frame assembly and video decoders, for which it has no options.

Its own lose any frame of more than 512 packets, decode pictures of any size, let frames queue without
limit, and keep quiet about losses.
"""

import errno
import time
from dataclasses import dataclass
from typing import Any

import aioice.turn
import av
from aiortc import RTCRtpCodecParameters, jitterbuffer, rtcrtpreceiver
from aiortc.codecs import get_decoder, is_keyframe
from aiortc.codecs.base import Decoder
from aiortc.jitterbuffer import JitterFrame
from aiortc.mediastreams import VIDEO_TIME_BASE
from aiortc.rtp import RtpPacket

from filterd.core.errors import SourceError
from filterd.ingest.decoder import TOO_LARGE, is_too_large, set_up
from filterd.ingest.opening import UDP_BUFFER_BYTES

MAX_FRAME_PACKETS = 4096
_MAX_WAIT_S = 2.0


@dataclass(frozen=True, slots=True)
class DecodedFrame:
    """A picture from the decoder. `lost` tells that frames are missing before this one."""

    frame: av.VideoFrame
    lost: bool


class _NumberedFrame(JitterFrame):
    """An encoded frame with its place in the sequence, and the time at which it was whole."""

    def __init__(self, frame: JitterFrame, number: int) -> None:
        super().__init__(frame.data, frame.timestamp)
        self.number = number
        self.whole_s = time.monotonic()


class _JitterBuffer(jitterbuffer.JitterBuffer):
    """A jitter buffer that numbers the frames, and leaves out a number wherever it gives packets up."""

    def __init__(self, capacity: int, prefetch: int = 0, is_video: bool = False) -> None:
        super().__init__(MAX_FRAME_PACKETS if is_video else capacity, prefetch, is_video)
        self._for_video = is_video
        self._number = 0
        self._awaited: tuple[int, int] | None = None
        self._within_frame = False

    def add(self, packet: RtpPacket, retransmitted: bool = False) -> tuple[bool, list[JitterFrame]]:
        place = packet.sequence_number, packet.timestamp
        self._within_frame = self._for_video and not packet.marker and place == self._awaited
        self._awaited = (packet.sequence_number + 1) % 2**16, packet.timestamp
        try:
            return super().add(packet, retransmitted)
        finally:
            self._within_frame = False

    def smart_remove(self, count: int) -> bool:
        self._number += 1
        return super().smart_remove(count)

    def _remove_frames(self, keep: int) -> list[JitterFrame]:
        # aiortc's private method is the only place between a loss and the next frame, as one `add` can give
        # frames from both sides of a loss. It is also the only place at which a search can be left out.
        # Searching the buffer after every packet takes time with the square of a frame's size.
        frames = [] if self._within_frame else super()._remove_frames(keep)
        first, self._number = self._number, self._number + len(frames)
        return [_NumberedFrame(frame, number) for number, frame in enumerate(frames, first)]


class _VideoDecoder(Decoder):
    """A video decoder that gives the track a `DecodedFrame`, or the `SourceError` that ends the session."""

    def __init__(self, codec: RTCRtpCodecParameters) -> None:
        decoder = av.CodecContext.create(codec.name.lower(), "r")
        assert isinstance(decoder, av.VideoCodecContext)
        set_up(decoder)
        self._codec, self._decoder = codec, decoder
        self._awaited = 0

    def decode(self, encoded_frame: JitterFrame) -> list[Any]:
        """Decodes one frame. An FFmpegError makes aiortc ask for a key frame."""
        assert isinstance(encoded_frame, _NumberedFrame)
        lost = encoded_frame.number != self._awaited
        late = time.monotonic() - encoded_frame.whole_s > _MAX_WAIT_S
        if late or (lost and not is_keyframe(self._codec, encoded_frame.data)):
            raise av.FFmpegError(errno.EAGAIN, "left out")
        packet = av.Packet(encoded_frame.data)
        packet.pts, packet.time_base = encoded_frame.timestamp, VIDEO_TIME_BASE
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError as error:
            if is_too_large(self._decoder, error):
                return [SourceError(TOO_LARGE)]
            raise
        self._awaited = encoded_frame.number + 1
        return [DecodedFrame(frame, lost) for frame in frames]


def _decoder_for(codec: RTCRtpCodecParameters) -> Decoder:
    return _VideoDecoder(codec) if codec.mimeType.startswith("video/") else get_decoder(codec)


def install() -> None:
    """Replaces globals of aiortc and aioice, for the whole process.

    `RTCRtpReceiver` makes its own buffer and decoder, and offers neither encoded frames nor its sockets.
    """
    vars(rtcrtpreceiver).update(JitterBuffer=_JitterBuffer, get_decoder=_decoder_for)
    aioice.turn.UDP_SOCKET_BUFFER_SIZE = UDP_BUFFER_BYTES
