"""The text of subtitles."""

import re

from av.stream import Stream

TEXT_CODECS = ("mov_text", "subrip", "webvtt", "ass", "text")
ASS_FIELDS = 8  # before the text


def codec_of(stream: Stream) -> str:
    """Returns the name of a subtitle track's codec.

    FFmpeg is built without a teletext decoder here, and PyAV knows a codec only by its decoder.
    """
    if stream.codec_context:
        return stream.codec_context.codec.canonical_name
    return "dvb_teletext" if stream.container.format.name == "mpegts" else "unknown"


def plain_text(codec: str, data: bytes) -> bytes:
    """Returns a cue's words without their styles."""
    if codec == "mov_text":
        return data[2 : 2 + int.from_bytes(data[:2])]
    if codec == "ass":
        text = re.sub(rb"\{[^{}]*\}", b"", data.split(b",", ASS_FIELDS)[-1])
        return text.replace(rb"\N", b"\n").replace(rb"\n", b" ").replace(rb"\h", b" ")
    return re.sub(rb"</?[A-Za-z0-9][^<>]*>|\{\\[^{}]*\}", b"", data)
