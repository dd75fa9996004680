"""Subtitles as the output carries them, and the packets that take them off the screen."""

import re
from typing import Any

import av
from av.stream import Stream

from filterd.gate.items import MediaPacket, Track
from filterd.gate.plan import OutputFormat

_TEXT_CODECS = ("mov_text", "subrip", "webvtt", "ass", "text")


class Subtitles:
    """Reads one of the source's subtitle tracks. Text is converted if the output wants another kind."""

    def __init__(self, number: int, stream: Stream, codec: str) -> None:
        self._number, self._source_codec, self.codec = number, codec_of(stream), codec

    def read(self, packet: av.Packet[Any], position_s: float) -> list[MediaPacket]:
        data = bytes(packet)
        if self._source_codec != self.codec:
            data = _words(self._source_codec, data)
            if data and self.codec == "mov_text":
                data = len(data[:0xFFFF]).to_bytes(2) + data[:0xFFFF]
        duration_s = float((packet.duration or 0) * (packet.time_base or 0))
        return [MediaPacket(self._number, position_s, duration_s, data)] if data else []


def carried_as(stream: Stream, output: OutputFormat) -> Track | None:
    """Returns the track as which the output carries these subtitles, or None if it cannot."""
    codec = codec_of(stream)
    if codec in output.text or codec in output.bitmaps:
        return Track(
            "subtitle", codec, extradata=stream.codec_context.extradata if stream.codec_context else None
        )
    return Track("subtitle", output.text[0]) if output.text and codec in _TEXT_CODECS else None


def eraser(codec: str, shown: bytes) -> bytes | None:
    """Returns an empty page to follow the packet `shown`, since bitmaps stay until they are replaced."""
    if codec == "dvb_subtitle" and (page := re.search(rb"(?s)\x0f\x10(..)...(.)", shown)):  # ETSI EN 300 743
        version = (page[2][0] + 0x10) & 0xF0
        return b"\x0f\x10%b\0\2\0%c\x0f\x80%b\0\0" % (page[1], version | 3, page[1])
    if codec == "hdmv_pgs_subtitle" and shown[:1] == b"\x16" and len(shown) >= 14:
        number = (int.from_bytes(shown[8:10]) + 1) % 0x10000
        return b"\x16\0\x0b" + shown[3:8] + number.to_bytes(2) + b"\0\0\0\0\x80\0\0"
    return None


def codec_of(stream: Stream) -> str:
    """Returns the name of a subtitle track's codec.

    FFmpeg is built without a teletext decoder here, and PyAV knows a codec only by its decoder.
    """
    if stream.codec_context:
        return stream.codec_context.codec.canonical_name
    return "dvb_teletext" if stream.container.format.name == "mpegts" else "unknown"


def _words(codec: str, data: bytes) -> bytes:
    if codec == "mov_text":
        return data[2 : 2 + int.from_bytes(data[:2])]
    if codec == "ass":
        return re.sub(rb"\{[^{}]*\}", b"", data.split(b",", 8)[-1]).replace(rb"\N", b"\n")
    return re.sub(rb"</?[a-z][^<>]*>", b"", data)
