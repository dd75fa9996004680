"""Reads DASH manifests (ISO/IEC 23009-1)."""

import re
from collections.abc import Iterator
from itertools import count
from urllib.parse import urljoin
from xml.etree import ElementTree

from filterd.ingest.hls.playlist import MAX_URL
from filterd.proxy.playlists import Playlist, SegmentListing, SegmentTemplate, UrlRange

_COUNTER = re.compile(r"\$(?:Number|SubNumber|Time)(?:%0\d+d)?\$")


def read_dash(url: str, data: bytes) -> Playlist:
    """Parses a manifest. Raises `ValueError` if it makes no sense."""
    if b"<!ENTITY" in data:
        raise ValueError("a manifest has no use for entities")
    try:
        root = ElementTree.fromstring(data.decode("utf-8-sig", "replace").lstrip())
    except ElementTree.ParseError:
        raise ValueError("the manifest is not XML") from None
    playlist = Playlist(url)
    for levels in _representations(root):
        bases = [url]
        for level in levels:  # a player may choose any of several servers
            offered = [(each.text or "").strip() for each in level.children("BaseURL")[:4]]
            bases = [urljoin(base, other) for base in bases for other in offered or [""]][:8]
        for base in bases:
            _add_representation(playlist, base, levels)
    return playlist


class _Level:
    """An element, with its children found by name once, however many representations lie below it."""

    def __init__(self, element: ElementTree.Element, number: int = 0) -> None:
        self.attributes, self.number = element.attrib, number
        self._children: dict[str, list[ElementTree.Element]] = {}
        for child in element:
            self._children.setdefault(child.tag.rpartition("}")[2], []).append(child)

    def children(self, name: str) -> list[ElementTree.Element]:
        return self._children.get(name, [])


def _representations(root: ElementTree.Element) -> Iterator[list[_Level]]:
    top = _Level(root)
    for period in map(_Level, top.children("Period"), count()):
        for group in map(_Level, period.children("AdaptationSet")):
            for representation in map(_Level, group.children("Representation")):
                if (
                    not (group.attributes | representation.attributes)
                    .get("mimeType", "")
                    .startswith("image/")
                ):
                    yield [top, period, group, representation]


def _add_representation(playlist: Playlist, base: str, levels: list[_Level]) -> None:
    own = levels[-1].attributes
    names = ("SegmentBase", "SegmentList", "SegmentTemplate")
    layouts = [_Level(each) for level in levels for name in names for each in level.children(name)[:1]]
    given = {name: value for layout in layouts for name, value in layout.attributes.items()}

    def filled(template: str) -> str:
        text = template.replace("$RepresentationID$", own.get("id", "")[:256])
        return re.sub(
            r"\$Bandwidth(?:%0(\d\d?)d)?\$",
            lambda found: own.get("bandwidth", "")[:20].zfill(int(found[1] or 0)),
            text,
        )

    def latest(name: str) -> list[ElementTree.Element]:
        return next(filter(None, (layout.children(name) for layout in reversed(layouts))), [])

    init = None
    if "initialization" in given:
        init = playlist.add_resource(base, filled(given["initialization"][:MAX_URL]))
    elif latest("Initialization") or not ("media" in given or latest("SegmentURL")):
        stated = next((each.attrib for each in latest("Initialization")), {})
        init = playlist.add_resource(base, stated.get("sourceURL", ""), _start(stated.get("range")))
    period = " ".join(levels[1].attributes.get(name, "")[:256] for name in ("id", "start")).strip()
    clock = f"{playlist.url} {period or levels[1].number}"
    listing = SegmentListing(f"{base.partition('?')[0]} {own.get('id', '')[:256]}", init, clock=clock)
    if "media" in given:
        # The marker is a character that joining and unquoting leave alone, and that no URL has.
        url = playlist.place(base, _COUNTER.sub("\uffff", filled(given["media"][:MAX_URL]))).url
        if "\uffff" in url:
            times = (each.get("t") for timeline in latest("SegmentTimeline") for each in timeline[:1])
            by_time = any("Time" in counter for counter in _COUNTER.findall(given["media"][:MAX_URL])[:1])
            first = (
                next(times, None) or given.get("presentationTimeOffset")
                if by_time
                else given.get("startNumber")
            )
            playlist.templates[SegmentTemplate(tuple(url.split("\uffff")), int(first or 0), listing)] = None
        else:
            playlist.segments[UrlRange(url)] = listing
    elif listed := latest("SegmentURL"):
        for each in listed:
            playlist.segments[playlist.place(base, each.get("media", ""), _start(each.get("mediaRange")))] = (
                listing
            )
    else:
        playlist.segments[playlist.place(base, "", None)] = listing


def _start(byte_range: str | None) -> int:
    return int((byte_range or "0").partition("-")[0])
