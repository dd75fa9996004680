"""Decides what is copied, and what is encoded again."""

import math
from dataclasses import dataclass
from fractions import Fraction

import av

from filterd.gate.items import VideoFormat
from filterd.gate.nal import COPIED_CODECS
from filterd.gate.settings import GateSettings
from filterd.ingest.pictures import DecodedPicture

LIVE_KEY_GAP_S = 5.1  # a viewer can join, and an HLS segment start, only at a key picture
_SMALLEST_SIDE = 32
_COPIED_FORMATS = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuv420p10le", "yuv422p10le")

_INTERLEAVED = {"nv12": "yuv420p", "p010le": "yuv420p10le"}  # as hardware decoders give them


@dataclass(frozen=True, slots=True)
class OutputFormat:
    """What an output can carry. Of each list of codecs, the first is used for whatever must be encoded."""

    live: bool = True
    video: tuple[str, ...] = COPIED_CODECS
    audio: tuple[str, ...] = ("aac",)
    text: tuple[str, ...] = ()
    bitmaps: tuple[str, ...] = ("dvb_subtitle", "dvb_teletext")
    b_frames: bool = True
    max_height: int | None = None

    @property
    def key_gap_s(self) -> float:
        return LIVE_KEY_GAP_S if self.live else math.inf


def live_output_format(settings: GateSettings, codec: str | None = None) -> OutputFormat:
    """Returns the output format for a live stream.

    `codec` is the one that viewers are already playing, if there are any.
    """
    if settings.publish and settings.publish.webrtc:
        return OutputFormat(video=("h264",), b_frames=False, max_height=settings.max_height)
    return OutputFormat(video=(codec,) if codec else COPIED_CODECS, max_height=settings.max_height)


def encoding_cause(video: av.VideoStream | None, picture: DecodedPicture, output: OutputFormat) -> str | None:
    """Returns why this picture's packet cannot be copied, or None. WebRTC sources have no `video` track."""
    if video is None:
        return "WebRTC gives no packets to copy"
    frame, coding = picture.frame, picture.coding
    codec = video.codec_context.codec.canonical_name
    if codec not in COPIED_CODECS or codec not in output.video:
        return f"its codec is {codec}"
    if _coded_format(frame) not in _COPIED_FORMATS:
        return f"its pixel format is {frame.format.name}"
    if min(frame.width, frame.height) < _SMALLEST_SIDE or frame.width % 2 or frame.height % 2:
        return f"no slate can be made at its size of {frame.width}x{frame.height}"
    if frame.interlaced_frame:
        return "it is interlaced"
    if picture.turns:
        return "it is rotated"
    if not math.isclose(picture.aspect * frame.height / frame.width, coding.coded_aspect, rel_tol=0.01):
        return "only its container knows the shape of its pixels"
    if output.max_height and frame.height > output.max_height:
        return f"it is taller than max_height ({output.max_height})"
    if coding.reorder_depth and not output.b_frames:
        return "WebRTC cannot carry its B-frames"
    return None


def copied_format(video: av.VideoStream, picture: DecodedPicture) -> VideoFormat:
    """Returns the format that this picture has if its packet is copied."""
    frame = picture.frame
    codec = video.codec_context.codec.canonical_name
    return VideoFormat(codec, frame.width, frame.height, picture.coding.coded_aspect, _coded_format(frame))


def encoded_format(picture: DecodedPicture, codec: str, max_height: int | None) -> VideoFormat:
    """Returns the format to encode a picture in: upright, with even sides, and within `max_height`."""
    width, height = picture.frame.width, picture.frame.height
    if picture.turns % 2:
        width, height = height, width
    if codec == "vp9":  # which has no field for the shape of a pixel
        width = round(height * picture.aspect)
    scale = min(1, (max_height or height) / height)
    width, height = (max(_SMALLEST_SIDE, 2 * int(side * scale / 2 + 0.01)) for side in (width, height))
    return VideoFormat(codec, width, height, Fraction(picture.aspect * height / width).limit_denominator(50))


def _coded_format(frame: av.VideoFrame) -> str:
    return _INTERLEAVED.get(frame.format.name, frame.format.name)
