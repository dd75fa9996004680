"""Gets at a body's first bytes, which tell what it is. Names and types can only add suspicion."""

import zlib
from compression import zstd
from urllib.parse import urlsplit

import brotli

from filterd.ingest.signatures import HEAD_BYTES, is_text
from filterd.proxy.exchange import Response, UnreadableError

_VIDEO_NAMES = (".ts", ".m2ts", ".m4s", ".mp4", ".m4v", ".mov", ".cmfv", ".webm", ".mkv")
_SHORTEST_TEXT = 8
_MAX_FRAMES = 256


def says_enough(response: Response, head: bytes) -> bool:
    """Returns whether enough of a body has come to tell what it is.

    Text of unknown length may be a feed of events, which must not wait for more to come.
    """
    trickles = (
        response.length is None and len(head) >= _SHORTEST_TEXT and head.lstrip()[:1] not in b"#<G-\xef"
    )
    return len(head) >= HEAD_BYTES or (trickles and is_text(head))


def claims_video(response: Response) -> bool:
    if response.media_type.startswith("video/"):
        return True
    named = urlsplit(response.url).path.lower().endswith(_VIDEO_NAMES)
    return named and not response.media_type.startswith("audio/")


def unpacked(response: Response, data: bytes | bytearray, limit: int) -> bytes:
    """Undoes the Content-Encoding of `data`, which may be cut short. It stops near `limit`."""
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
    except zlib.error, brotli.error, zstd.ZstdError:
        raise UnreadableError("its Content-Encoding is damaged") from None
    return plain


def _zstandard_frames(data: bytes, limit: int) -> bytes:
    """Decompresses all the frames, since browsers read on past the first."""
    plain = bytearray()
    for _ in range(_MAX_FRAMES):
        frame = zstd.ZstdDecompressor()
        plain += frame.decompress(data, limit - len(plain))
        if len(plain) >= limit or not (data := frame.unused_data):
            return bytes(plain)
    raise UnreadableError("its Content-Encoding has too many frames")
