import gzip
import random
import zlib
from compression import zstd

import brotli
import pytest

from filterd.ingest.signatures import MediaKind, kind_of
from filterd.proxy.exchange import Client, Headers, Response
from filterd.proxy.sniff import unpacked

CODINGS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "Deflate": lambda data: zlib.compress(data, wbits=-15),
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": lambda data: zstd.compress(data[:10]) + zstd.compress(data[10:]),
    "gzip, zstd": lambda data: zstd.compress(gzip.compress(data)),
}


@pytest.mark.parametrize(
    ("head", "kind"),
    [
        (b"\0\0\0\x18ftypisom", MediaKind.FILE),
        (b"\0\0\0\x18ftypavif\0\0\0\0mif1", MediaKind.PICTURE),
        (b"\0\0\0\x18ftypavif\0\0\0\0mif1\0\0\0\x08moov", MediaKind.FILE),
        (b"\0\0\1\x18moof", MediaKind.FRAGMENT),
        ((b"\0\0\0\0G\x01\0\x10" + bytes(184)) * 2, None),
        ((b"\0\0\0\0G\x40\0\x10" + bytes(184)) * 4, MediaKind.TS),
        (b"G 12".ljust(188) * 9, None),
        (b"The moof and the ftyp", None),
        (b"#EXTM3U\n#EXTINF:-1,A channel\nhttp://tv.example/1", None),
        (b"\xef\xbb\xbf#EXTM3U\n#EXT-X-VERSION:3", MediaKind.HLS),
        (b"--x\r\nContent-Type: video/mp4\r\n", MediaKind.OTHER_VIDEO),
        (b"RIFF\0\0\0\0WEBPVP8 ", MediaKind.PICTURE),
        (b"OggS\0\2\x01vorbis", None),
    ],
)
def test_kinds(head, kind):
    assert kind_of(head) is kind


def test_noise_is_not_video():
    draw = random.Random(7)
    assert not any(kind_of(draw.randbytes(4096)) for _ in range(3000))


@pytest.mark.parametrize("coding", CODINGS)
def test_an_encoding_is_undone_up_to_the_limit(coding):
    response = Response(Client(""), "http://h/", 200, Headers({"Content-Encoding": coding}))
    text = b"0123456789" * 1000
    assert unpacked(response, CODINGS[coding](text), 20_000) == text
    assert 20_000 <= len(unpacked(response, CODINGS[coding](bytes(5_000_000)), 20_000)) < 100_000
