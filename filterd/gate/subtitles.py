"""Subtitles as the output carries them, and the packets that take them off the screen."""

import re
from typing import Any

import av
from av.stream import Stream

from filterd.gate.items import MediaPacket, Track
from filterd.gate.plan import OutputFormat
from filterd.ingest.cue_text import ASS_FIELDS, TEXT_CODECS, codec_of, plain_text


class Subtitles:
    """Reads one of the source's subtitle tracks. Text is converted if the output wants another kind."""

    def __init__(self, number: int, stream: Stream, codec: str) -> None:
        self._number, self._source_codec, self.codec = number, codec_of(stream), codec

    def read(self, packet: av.Packet[Any], position_s: float) -> list[MediaPacket]:
        data = bytes(packet)
        if self._source_codec != self.codec:
            data = plain_text(self._source_codec, data)
            data = data and with_text(self.codec, b"", data)
        duration_s = float((packet.duration or 0) * (packet.time_base or 0))
        return [MediaPacket(self._number, position_s, duration_s, data)] if data else []


def carried_as(stream: Stream, output: OutputFormat) -> Track | None:
    """Returns the track as which the output carries these subtitles, or None if it cannot."""
    codec = codec_of(stream)
    if codec in output.text or codec in output.bitmaps:
        return Track(
            "subtitle", codec, extradata=stream.codec_context.extradata if stream.codec_context else None
        )
    return Track("subtitle", output.text[0]) if output.text and codec in TEXT_CODECS else None


def eraser(codec: str, shown: bytes) -> bytes | None:
    """Returns an empty page to follow the packet `shown`, since bitmaps stay until they are replaced."""
    if codec == "dvb_subtitle" and (page := re.search(rb"(?s)\x0f\x10(..)...(.)", shown)):  # ETSI EN 300 743
        version = (page[2][0] + 0x10) & 0xF0
        return b"\x0f\x10%b\0\2\0%c\x0f\x80%b\0\0" % (page[1], version | 3, page[1])
    if codec == "hdmv_pgs_subtitle" and shown[:1] == b"\x16" and len(shown) >= 14:
        number = (int.from_bytes(shown[8:10]) + 1) % 0x10000
        return b"\x16\0\x0b" + shown[3:8] + number.to_bytes(2) + b"\0\0\0\0\x80\0\0"
    return None


def with_text(codec: str, cue: bytes, text: bytes) -> bytes:
    """Returns a cue with this plain text in place of its own."""
    if codec == "mov_text":
        return len(text[:0xFFFF]).to_bytes(2) + text[:0xFFFF]
    if codec == "ass":
        return b",".join([*cue.split(b",", ASS_FIELDS)[:-1], text.replace(b"\n", rb"\N")])
    return text
