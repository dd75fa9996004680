"""Tells from the first bytes of a file or a download what it is."""

import re
from enum import Enum, auto

HEAD_BYTES = 2048


class MediaKind(Enum):
    """What a file or a download is, going by its first bytes.

    A `FILE` is MP4 or Matroska, with its own header. A `FRAGMENT` needs an initialisation segment. A
    `PICTURE` is still or animated. `OTHER_VIDEO` and `OTHER_PICTURE` are not read from untrusted bytes.
    """

    HLS = auto()
    DASH = auto()
    TS = auto()
    FILE = auto()
    FRAGMENT = auto()
    PICTURE = auto()
    OTHER_PICTURE = auto()
    OTHER_VIDEO = auto()


_TS_PACKET = rb"(?:G[\x00-\x7f].[\x10-\x3f].{184}(?:.{4}|.{16})??)"
_TS_PACKETS = re.compile(rb"(?=.*\x00)" + _TS_PACKET + rb"{3}", re.DOTALL)
_TS_TABLES = re.compile(
    rb"G\x40[\x00\x11][\x10-\x3f].{184}(?:.{4}|.{16})??" + _TS_PACKET + rb"{3}", re.DOTALL
)
_TEXT_START = rb"(?:\xef\xbb\xbf)?\s*"
_OTHER_VIDEO = (
    rb"FLV\x01|RIFF....(?:AVI |AMV |CDXA)|\x30\x26\xb2\x75\x8e\x66|DKIF\x00|YUV4MPEG2 |\.RMF\x00",
    rb"OggS.*(?:\x80theora|OVP80|\x01video\x00|BBCD\x00)|BBCD\x00|NSV[fs]|DHAV|BIK[b-k].{3}[\x00-\x7f]",
    rb"\x06\x0e\x2b\x34\x02\x05\x01\x01\x0d\x01\x02|\xb7\xd8\x00\x20\x37\x49\xda\x11",  # MXF, WTV
    rb"nut/multimedia container\x00|\x1f\x07\x00[\x3f\xbf]|\x12\x00\x0a",  # NUT, DV, raw AV1
    rb"\x00\x00\x01[\xba\xb3\xb0\x0f]",  # MPEG-PS, and raw MPEG-2, MPEG-4 and VC-1
    # Raw H.264, H.265 and H.266: an opening unit, and soon after it a set of parameters.
    rb"\x00{2,3}\x01(?=[\x06\x09\x27\x47\x67])(?:.*\x00\x00\x01)?[\x27\x47\x67][\x2c-\xf4]",
    rb"\x00{2,3}\x01(?:[\x40\x42\x46\x4e]\x01|\x00[\x71\x79\xa1]).*\x00\x00\x01",
    rb"(?i:\s*--.*\ncontent-type: *(?:video|image)/)",  # the parts of an MJPEG camera
)
_SIGNATURES = {
    MediaKind.HLS: _TEXT_START + rb"#EXTM3U.*#EXT-X-",
    MediaKind.DASH: _TEXT_START + rb"(?=<).*<(?:\w{1,16}:)?MPD\s",
    MediaKind.TS: _TS_PACKETS.pattern,
    # AVIF and HEIC begin like MP4, and can hold a video track beside their pictures.
    MediaKind.FILE: rb"\x1a\x45\xdf\xa3|\x00...ftyp(?!avis)(?:(?!avif|hei[cmsx]|mif[12])|.*moov)"
    rb"|[\x00-\x08]...(?:moov|mdat|free|skip|wide)",
    MediaKind.FRAGMENT: rb"\x00...(?:styp|sidx|moof|emsg|prft)|\x1f\x43\xb6\x75|\x1c\x53\xbb\x6b",
    MediaKind.OTHER_VIDEO: b"|".join(_OTHER_VIDEO),
    MediaKind.PICTURE: rb"\xff\xd8\xff|\x89PNG\r\n|GIF8[79]a|RIFF....WEBP|\x00...ftyp|II[*+]\x00|MM\x00[*+]"
    rb"|BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\x00\x00\x00|\x00\x00\x01\x00[\x01-\x40]\x00.{3}[\x00\xff][\x00\x01]\x00",
    MediaKind.OTHER_PICTURE: rb"\x00\x00\x00\x0c(?:JXL |jP  )\r\n",  # JPEG XL, JPEG 2000
}
_PATTERNS = {kind: re.compile(signature, re.DOTALL) for kind, signature in _SIGNATURES.items()}
_PACKED_AUDIO = re.compile(rb"ID3|\xff[\xe0-\xff]|\x0b\x77")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")


def kind_of(head: bytes) -> MediaKind | None:
    """Returns the kind of media that begins with these bytes, if any.

    A transport stream may have anything before it: some sites dress theirs up as pictures.
    """
    kind = next((kind for kind, pattern in _PATTERNS.items() if pattern.match(head, 0, 4 * HEAD_BYTES)), None)
    return MediaKind.TS if kind in (None, MediaKind.PICTURE) and _TS_TABLES.search(head) else kind


def begins_as_picture(data: bytes) -> bool:
    return bool(_PATTERNS[MediaKind.PICTURE].match(data, 0, HEAD_BYTES))


def undisguised(segment: bytes) -> bytes:
    """Returns a transport stream without whatever was put before it."""
    tables = None if _TS_PACKETS.match(segment, 0, HEAD_BYTES) else _TS_TABLES.search(segment)
    return segment[tables.start() :] if tables else segment


def ts_packet_bytes(head: bytes) -> int | None:
    """Returns the size of a transport stream's packets, or None if it is no transport stream.

    That is 188, or 192 or 204 with a time or a checksum for each packet.
    """
    if (kind := kind_of(head)) in (None, MediaKind.TS):
        for size in (188, 192, 204):
            if re.search(rb"(?s)(?:G.{%d}){7}G" % (size - 1), head) and not is_text(head):
                return size
    return 188 if kind is MediaKind.TS else None


def is_text(head: bytes) -> bool:
    return not _CONTROL.search(head, 0, HEAD_BYTES)


def is_packed_audio(head: bytes) -> bool:
    return bool(_PACKED_AUDIO.match(head))
