"""Reads HLS playlists (RFC 8216), with the variables, parts and delta updates of its second edition."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import parse_qsl, urljoin, urlsplit

from filterd.core.cues import UNSTATED_S, BreakCue

MAX_PLAYLIST_BYTES = 8 << 20
MAX_ENTRIES = 50_000
MAX_URL = 8192
_ATTRIBUTE = re.compile(r'([A-Z0-9-]{1,32})=(?:"([^"]*)"|([^,]*))')
_VARIABLE = re.compile(r"\{\$([\w-]{1,64})\}")
_VIDEO_CODEC = re.compile(r"avc|hvc|hev|dvh|av01|vp0|mp4v")


class SegmentKey(NamedTuple):
    """A key of AES-128, and the vector to use it with."""

    url: str
    iv: bytes


class Resource(NamedTuple):
    """A file, or `length` bytes of it from `start`."""

    url: str
    start: int = 0
    length: int | None = None
    key: SegmentKey | None = None


@dataclass(frozen=True, slots=True)
class PlaylistSegment:
    """A segment, or a part of one, as a playlist lists it.

    With `drm`, nobody but a licensed player can read it. `gap` tells that the server does not have it.
    """

    number: int
    duration_s: float
    media: Resource
    init: Resource | None = None
    drm: bool = False
    discontinuity: bool = False
    gap: bool = False
    epoch: int = 0  # the number of discontinuities up to here
    cue: BreakCue | None = None


class Variant(NamedTuple):
    """One version of the programme in a master playlist.

    `height` is 0 if it is not stated. `audio` names its group of renditions.
    """

    url: str
    height: int
    bandwidth: int
    codecs: str
    audio: str

    @property
    def has_video(self) -> bool:
        return bool(self.height or not self.codecs or _VIDEO_CODEC.search(self.codecs))


class Rendition(NamedTuple):
    """A choice of sound or subtitles in a master playlist.

    Without a `url` it is part of the variant's own segments.
    """

    kind: str
    group: str
    url: str | None
    name: str
    language: str
    default: bool


@dataclass(slots=True)
class HlsPlaylist:
    """A parsed playlist.

    A master playlist has `variants` and `renditions`. Any other has `segments`, and perhaps `parts`.
    """

    url: str
    target_s: float = 0.0
    ended: bool = False
    segments: list[PlaylistSegment] = field(default_factory=list)
    parts: list[PlaylistSegment] = field(default_factory=list)
    variants: list[Variant] = field(default_factory=list)
    renditions: list[Rendition] = field(default_factory=list)
    session_keys: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)


def read_playlist(
    url: str, data: bytes, imports: dict[str, str] | None = None, earlier: HlsPlaylist | None = None
) -> HlsPlaylist:
    """Parses a playlist.

    `imports` are the master's variables, and `earlier` is the version that a delta update builds on. Raises
    `ValueError` if it makes no sense.
    """
    reader = _PlaylistParser(HlsPlaylist(url), imports or {}, earlier)
    try:
        for line in filter(None, map(str.strip, data.decode("utf-8-sig", "replace").splitlines())):
            reader.read(line)
    except KeyError, OverflowError:
        raise ValueError("the playlist lacks an attribute, or has a number out of range") from None
    return reader.playlist


class _PlaylistParser:
    """Parses a playlist line by line, and holds what earlier tags say of the segments that follow."""

    def __init__(self, playlist: HlsPlaylist, imports: dict[str, str], earlier: HlsPlaylist | None) -> None:
        self.playlist, self._imports, self._earlier = playlist, imports, earlier
        self._number = self._epoch = self._characters = self._entries = 0
        self._init: Resource | None = None
        self._key: tuple[str, int | None] | None = None
        self._drm = self._keys_used = False
        self._range_ends = {"segment": 0, "part": 0}
        self._next: dict[str, str] = {}  # the tags of the segment to come
        self._variant: dict[str, str] | None = None
        self._cue: BreakCue | None = None

    def read(self, line: str) -> None:
        if "{$" in line:
            line = self._expanded(line)
        if not line.startswith("#"):
            return self._add_uri(line)
        tag, _, value = line.partition(":")
        given = {name: quoted or bare.strip() for name, quoted, bare in _ATTRIBUTE.findall(value)}
        playlist = self.playlist
        match tag:
            case "#EXTINF" | "#EXT-X-BYTERANGE" | "#EXT-X-DISCONTINUITY" | "#EXT-X-GAP":
                self._next[tag] = value
                self._epoch += tag == "#EXT-X-DISCONTINUITY"
            case "#EXT-X-CUE-OUT" | "#EXT-X-CUE-OUT-CONT" | "#EXT-X-CUE-IN":
                self._cue = _cue(tag, value)
            case "#EXT-X-DISCONTINUITY-SEQUENCE":
                self._epoch = int(value)
            case "#EXT-X-TARGETDURATION":
                playlist.target_s = _seconds(value)
            case "#EXT-X-MEDIA-SEQUENCE":
                self._number = int(value)
            case "#EXT-X-ENDLIST" | "#EXT-X-PLAYLIST-TYPE":
                playlist.ended |= value.strip() in ("", "VOD")
            case "#EXT-X-DEFINE":
                self._define(given)
            case "#EXT-X-SKIP":
                self._skip(int(given.get("SKIPPED-SEGMENTS", 0)))
            case "#EXT-X-KEY":
                self._set_key(given)
            case "#EXT-X-SESSION-KEY" if _is_plain_key(given):
                playlist.session_keys.append(self._url(given["URI"]))
            case "#EXT-X-MAP":
                length, _, start = given.get("BYTERANGE", "").partition("@")
                self._init = self._resource(given["URI"], int(start or 0), int(length) if length else None)
            case "#EXT-X-PART":
                place = self._range("part", given.get("BYTERANGE"))
                playlist.parts.append(self._segment(given["URI"], given.get("DURATION", ""), *place))
            case "#EXT-X-PRELOAD-HINT" if given.get("TYPE") == "PART":
                playlist.parts.append(
                    self._segment(given["URI"], "", int(given.get("BYTERANGE-START", 0)), None)
                )
            case "#EXT-X-STREAM-INF":
                self._variant = given
            case "#EXT-X-MEDIA":
                url = self._url(given["URI"]) if "URI" in given else None
                kind, group, name, language = (
                    given.get(n, "") for n in ("TYPE", "GROUP-ID", "NAME", "LANGUAGE")
                )
                playlist.renditions.append(
                    Rendition(kind, group, url, name, language, given.get("DEFAULT") == "YES")
                )

    def _add_uri(self, uri: str) -> None:
        if (given := self._variant) is not None:
            height, bandwidth = (
                int(found[1]) if (found := re.search(r"(\d{1,12})$", given.get(name, ""))) else 0
                for name in ("RESOLUTION", "BANDWIDTH")
            )
            self.playlist.variants.append(
                Variant(self._url(uri), height, bandwidth, given.get("CODECS", ""), given.get("AUDIO", ""))
            )
        elif "#EXTINF" in self._next:
            place = self._range("segment", self._next.get("#EXT-X-BYTERANGE"))
            self.playlist.segments.append(self._segment(uri, self._next["#EXTINF"], *place))
            self._number += 1
        self._next, self._variant, self._cue = {}, None, None

    def _segment(self, uri: str, duration: str, start: int, length: int | None) -> PlaylistSegment:
        flags = "#EXT-X-DISCONTINUITY" in self._next, "#EXT-X-GAP" in self._next
        media = self._resource(uri, start, length)
        return PlaylistSegment(
            self._number, _seconds(duration), media, self._init, self._drm, *flags, self._epoch, self._cue
        )

    def _resource(self, uri: str, start: int, length: int | None) -> Resource:
        self._keys_used = True
        if self._key is None:
            return Resource(self._url(uri), start, length)
        url, iv = self._key
        vector = (self._number if iv is None else iv) % (1 << 128)
        return Resource(self._url(uri), start, length, SegmentKey(url, vector.to_bytes(16)))

    def _range(self, series: str, byte_range: str | None) -> tuple[int, int | None]:
        if byte_range is None:
            return 0, None
        length, _, stated = byte_range.partition("@")
        start = int(stated) if stated else self._range_ends[series]
        self._range_ends[series] = start + int(length)
        return start, int(length)

    def _set_key(self, given: dict[str, str]) -> None:
        """Takes a key tag. Tags in a row offer one key in several formats, of which the plain one will do."""
        if _is_plain_key(given):
            self._key = self._url(given["URI"]), int(given["IV"], 16) if "IV" in given else None
        elif self._keys_used or given.get("METHOD") == "NONE":
            self._key = None
        self._drm, self._keys_used = self._key is None and given.get("METHOD") != "NONE", False

    def _skip(self, count: int) -> None:
        """Takes the segments that a delta update leaves out, and their tags, from the version before."""
        first, self._number = self._number, self._number + count
        known = self._earlier.segments if self._earlier else []
        skipped = [segment for segment in known if first <= segment.number < self._number]
        self.playlist.segments += skipped
        self._entries += len(skipped)
        for last in skipped[-1:] or known[:1]:
            self._init, self._drm, self._keys_used = last.init, last.drm, True
            self._epoch = last.epoch
            if key := last.media.key:
                iv = int.from_bytes(key.iv)
                self._key = key.url, None if iv == last.number else iv

    def _define(self, given: dict[str, str]) -> None:
        query = dict(parse_qsl(urlsplit(self.playlist.url).query))
        for way, values in (("IMPORT", self._imports), ("QUERYPARAM", query)):
            if way in given and given[way] in values:
                self.playlist.variables[given[way]] = values[given[way]]
        if "NAME" in given:
            self.playlist.variables[given["NAME"]] = given.get("VALUE", "")

    def _expanded(self, line: str) -> str:
        def value_of(found: re.Match[str]) -> str:
            value = self.playlist.variables.get(found[1], found[0])
            self._count(len(value), entries=0)
            return value

        return _VARIABLE.sub(value_of, line)

    def _url(self, uri: str) -> str:
        url = uri if uri.startswith("data:") else urljoin(self.playlist.url, uri)
        self._count(len(url))
        return url

    def _count(self, characters: int, entries: int = 1) -> None:
        self._characters += characters
        self._entries += entries
        if characters > MAX_URL or self._characters > 4 * MAX_PLAYLIST_BYTES or self._entries > MAX_ENTRIES:
            raise ValueError("the playlist is too large")


def _cue(tag: str, value: str) -> BreakCue:
    """Returns the cue of a tag that packagers write for SCTE 35. No standard fixes how they give lengths."""
    if tag == "#EXT-X-CUE-IN":
        return BreakCue(0.0)
    named = {name.lower(): _seconds(text) for name, text in re.findall(r'(\w{1,32})="?([\d.]+)', value)}
    elapsed, _, length = value.strip('"').rpartition("/") if value.strip('"')[:1].isdigit() else ("", "", "")
    length_s = named.get("duration") or _seconds(length) or UNSTATED_S
    return BreakCue(max(length_s - named.get("elapsedtime", _seconds(elapsed)), 0.0))


def _is_plain_key(given: dict[str, str]) -> bool:
    return given.get("METHOD") == "AES-128" and given.get("KEYFORMAT", "identity") == "identity"


def _seconds(text: str) -> float:
    return float(found[1]) if (found := re.match(r"\s*(\d{1,9}(?:\.\d*)?)", text)) else 0.0
