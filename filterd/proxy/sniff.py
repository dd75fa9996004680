"""Tells from a body's first bytes what it is. Names and types can only add suspicion."""

import re
import sys
import zlib
from enum import Enum, auto
from urllib.parse import urlsplit

import brotli

from filterd.proxy.exchange import Response, UnreadableError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

HEAD_BYTES = 2048


class Kind(Enum):
    """A `FILE` describes its own tracks. A `FRAGMENT` needs an initialisation segment for that."""

    HLS = auto()
    DASH = auto()
    TS = auto()
    FILE = auto()
    FRAGMENT = auto()
    OTHER_VIDEO = auto()


_TS_PACKET = rb"(?:G[\x00-\x7f].[\x10-\x3f].{184}(?:.{4})??)"
_TEXT_START = rb"(?:\xef\xbb\xbf)?\s*"
_SIGNATURES = {
    Kind.HLS: _TEXT_START + rb"#EXTM3U.*#EXT-X-",
    Kind.DASH: _TEXT_START + rb"(?=<).*<(?:\w{1,16}:)?MPD\s",
    Kind.TS: rb"(?=.*\x00)" + _TS_PACKET + rb"{3}",
    # AVIF and HEIC pictures begin like MP4.
    Kind.FILE: rb"\x1a\x45\xdf\xa3|\x00...ftyp(?:(?!avif|hei[cx]|mif1)|.*moov)"
    rb"|[\x00-\x08]...(?:moov|mdat|free|skip|wide)",
    Kind.FRAGMENT: rb"\x00...(?:styp|sidx|moof|emsg|prft)|\x1f\x43\xb6\x75|\x1c\x53\xbb\x6b",
    Kind.OTHER_VIDEO: rb"FLV\x01|RIFF....AVI |\x00\x00\x01[\xba\xb3]|\x30\x26\xb2\x75\x8e\x66"
    rb"|OggS.*\x80theora|DKIF\x00|YUV4MPEG2 |\.RMF\x00|\s*--.*\n(?i:content-type: *video/)",
}
_PATTERNS = {kind: re.compile(signature, re.DOTALL) for kind, signature in _SIGNATURES.items()}
_TS_TABLES = re.compile(rb"G\x40[\x00\x11][\x10-\x3f].{184}(?:.{4})??" + _TS_PACKET + rb"{3}", re.DOTALL)
_PACKED_AUDIO = re.compile(rb"ID3|\xff[\xe0-\xff]|\x0b\x77")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_VIDEO_NAMES = (".ts", ".m2ts", ".m4s", ".mp4", ".m4v", ".mov", ".cmfv", ".webm", ".mkv")
_SHORTEST_TEXT = 8
_MAX_FRAMES = 256


def kind_of(head: bytes) -> Kind | None:
    kind = next((kind for kind, pattern in _PATTERNS.items() if pattern.match(head, 0, 4 * HEAD_BYTES)), None)
    return kind or (Kind.TS if _TS_TABLES.search(head) else None)


def undisguised(segment: bytes) -> bytes:
    """A transport stream without whatever was put before it. Some sites dress theirs up as pictures."""
    tables = None if _PATTERNS[Kind.TS].match(segment, 0, HEAD_BYTES) else _TS_TABLES.search(segment)
    return segment[tables.start() :] if tables else segment


def is_text(head: bytes) -> bool:
    return not _CONTROL.search(head, 0, HEAD_BYTES)


def is_packed_audio(head: bytes) -> bool:
    return bool(_PACKED_AUDIO.match(head))


def says_enough(response: Response, head: bytes) -> bool:
    """Text of unknown length may be a feed of events, which must not wait for more to come."""
    trickles = (
        response.length is None and len(head) >= _SHORTEST_TEXT and head.lstrip()[:1] not in b"#<G-\xef"
    )
    return len(head) >= HEAD_BYTES or (trickles and is_text(head))


def claims_video(response: Response) -> bool:
    if response.media_type.startswith(("video/", "multipart/x-mixed-replace")):
        return True
    named = urlsplit(response.url).path.lower().endswith(_VIDEO_NAMES)
    return named and not response.media_type.startswith("audio/")


def unpacked(response: Response, data: bytes | bytearray, limit: int) -> bytes:
    """What `data`, which may be cut short, gives without its Content-Encoding. It stops near `limit`."""
    plain = bytes(data)
    try:
        for coding in reversed(",".join(response.headers.getall("Content-Encoding", ())).lower().split(",")):
            match coding.strip():
                case "gzip" | "x-gzip":
                    plain = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(plain, limit)
                case "deflate":  # which servers send with and without zlib's header
                    wrapped = plain[:1] and plain[0] & 15 == zlib.DEFLATED
                    plain = zlib.decompressobj(15 if wrapped else -15).decompress(plain, limit)
                case "br":
                    plain = brotli.Decompressor().process(plain, output_buffer_limit=limit)
                case "zstd":
                    plain = _zstandard_frames(plain, limit)
    except (zlib.error, brotli.error, zstd.ZstdError):
        raise UnreadableError("its Content-Encoding is damaged") from None
    return plain


def _zstandard_frames(data: bytes, limit: int) -> bytes:
    """Browsers read on past the first frame."""
    plain = bytearray()
    for _ in range(_MAX_FRAMES):
        frame = zstd.ZstdDecompressor()
        plain += frame.decompress(data, limit - len(plain))
        if len(plain) >= limit or not (data := frame.unused_data):
            return bytes(plain)
    raise UnreadableError("its Content-Encoding has too many frames")
