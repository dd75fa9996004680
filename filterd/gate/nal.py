"""The little that splicing must know of H.264 (ITU-T H.264, table 7-1) and H.265 (ITU-T H.265, table 7-1)."""

import re
from collections.abc import Container
from dataclasses import dataclass
from typing import Any

import av
from av.bitstream import BitStreamFilterContext

_START = b"\0\0\1"
_CAPTIONS = re.compile(rb"\xb5\x00(\x31GA94|\x2f)")
_KEPT_PARAMETER_SETS = 64
_MAX_PARAMETER_SET_BYTES = 4096
_CRA, _BLA_WITHOUT_LEADING = 21, 18


@dataclass(frozen=True, slots=True)
class _NalTypes:
    """The NAL unit types of one codec that are passed on.

    Other types, such as a second view or an auxiliary picture, are never judged and are left out.
    """

    slices: Container[int]
    entries: Container[int]
    parameter_sets: Container[int]
    sps: int
    notes: Container[int]


_TYPES = {
    "h264": _NalTypes(slices=(1, 5), entries=(5,), parameter_sets=(7, 8), sps=7, notes=(6,)),
    "hevc": _NalTypes(
        slices=(*range(10), *range(16, 22)),
        entries=range(16, 22),
        parameter_sets=(32, 33, 34),
        sps=33,
        notes=(36, 39, 40, 62),
    ),
}
COPIED_CODECS = tuple(_TYPES)


def _type(codec: str, nal: bytes) -> int:
    if codec == "h264":
        return nal[0] & 31
    base_layer = len(nal) > 1 and not nal[0] & 1 and not nal[1] >> 3
    return nal[0] >> 1 if base_layer else -1


def _split(data: bytes) -> list[bytes]:
    return [nal for part in data.split(_START)[1:] if (nal := part.rstrip(b"\0"))]


def _join(nals: list[bytes]) -> bytes:
    return (b"\0" + _START).join([b"", *nals])


def as_entry(codec: str, key: bytes) -> bytes:
    """Returns a key picture made fit to follow other video. The pictures that lead it must be left out.

    H.265 provides for this: a clean random access picture is renamed a broken link.
    """
    return _renamed(key, _CRA, _BLA_WITHOUT_LEADING) if codec == "hevc" else key


def without_broken_link(codec: str, key: bytes) -> bytes:
    """Undoes `as_entry` for MediaMTX, which takes the parameter sets away from a broken link."""
    return _renamed(key, _BLA_WITHOUT_LEADING, _CRA) if codec == "hevc" else key


def without_captions(codec: str, data: bytes) -> bytes:
    """Returns a picture without the notes that hold closed captions (ATSC A/53)."""
    notes = _TYPES[codec].notes
    return _join([nal for nal in _split(data) if not (_type(codec, nal) in notes and _CAPTIONS.search(nal))])


def parameter_sets(codec: str, key: bytes) -> bytes:
    return _join([nal for nal in _split(key) if _type(codec, nal) in _TYPES[codec].parameter_sets])


def _renamed(data: bytes, old: int, new: int) -> bytes:
    return _join([bytes([new << 1]) + nal[1:] if _type("hevc", nal) == old else nal for nal in _split(data)])


class Bitstream:
    """Rewrites one track's packets with start codes, so that each key picture carries its parameter sets."""

    def __init__(self, video: av.VideoStream) -> None:
        self._codec = video.codec_context.codec.canonical_name
        self._types = _TYPES[self._codec]
        self._to_start_codes = BitStreamFilterContext(f"{self._codec}_mp4toannexb", video)
        self._parameter_sets: dict[bytes, None] = {}
        extradata = video.codec_context.extradata or b""
        if extradata.startswith((_START, b"\0" + _START)):
            self._remember(_split(extradata))

    def read(self, packet: av.Packet[Any]) -> tuple[bytes, bool]:
        """Returns a packet's bytes, empty if it makes no sense, and whether it is a key.

        FFmpeg's own flag for that is too lenient.
        """
        try:
            nals = _split(b"".join(map(bytes, self._to_start_codes.filter(_copy(packet)))))
        except av.FFmpegError:
            return b"", False
        types = self._types
        typed = [(_type(self._codec, nal), nal) for nal in nals]
        slices = [kind for kind, _ in typed if kind in types.slices]
        key = bool(slices) and all(kind in types.entries for kind in slices)
        own = [nal for kind, nal in typed if kind in types.parameter_sets]
        self._remember(own)
        rest = [nal for kind, nal in typed if kind in types.slices or kind in types.notes]
        ordered = sorted(self._parameter_sets if key else own, key=lambda nal: _type(self._codec, nal))
        return _join([*ordered, *rest]) if slices else b"", key

    def _remember(self, parameter_sets: list[bytes]) -> None:
        """Keeps parameter sets in the order last seen, since a later one replaces any with its id."""
        known = self._parameter_sets
        if any(_type(self._codec, nal) == self._types.sps and nal not in known for nal in parameter_sets):
            known.clear()
        for nal in parameter_sets:
            if _type(self._codec, nal) in self._types.parameter_sets and len(nal) <= _MAX_PARAMETER_SET_BYTES:
                known.pop(nal, None)
                known[nal] = None
        while len(known) > _KEPT_PARAMETER_SETS:
            del known[next(iter(known))]


def packet_of(data: bytes) -> av.Packet[Any]:
    """Returns a packet with this data. `av.Packet(data)` would lack the padding that FFmpeg reads into."""
    packet: av.Packet[Any] = av.Packet(len(data))
    packet.update(data)
    return packet


def _copy(packet: av.Packet[Any]) -> av.Packet[Any]:
    """Returns a copy, since a bitstream filter empties the packet that it is given."""
    copy = packet_of(bytes(packet))
    if packet.has_sidedata("new_extradata"):
        copy.set_sidedata(packet.get_sidedata("new_extradata"))
    return copy
