"""Reads and writes extended M3U, in the forms that IPTV providers use."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote

from bs4.dammit import UnicodeDammit

from filterd.core.errors import SourceError
from filterd.ingest.address import MAX_HEADERS, is_header

MAX_ENTRIES = 250_000
MAX_LINE = 16_384

_DURATION = re.compile(r"[\s:]*[-+]?[\d.]*")
_ATTRIBUTE = re.compile(
    r"""
    (?: \s*+ , (?= \s*+ [\w-]++ =" ) | (?> (?: \s++ [\w-]++ (?= \s++ \w ) )* ) )  # a stray comma or words
    \s*+ ([\w-]++) \s*+ =
    # The value may hold quotes of its own.
    (?: \s*+ " ( [^"]*+ (?: " [^"=,]*+ " [^"=]*+ )*? ) " (?= \s*+ (?: , | $ | [\w-]++ \s*+ = ) )
      | \s*+ " ([^"]*+) " | '([^']*+)' | ([^\s,"]*+) )
    """,
    re.VERBOSE,
)
_HEADER_OPTION = re.compile(r"(?i)\s*(?:http-)?(user-agent|referr?er|origin|cookie)\s*")


@dataclass(slots=True)
class M3uEntry:
    """One channel of a playlist.

    `headers` are the HTTP headers that the channel asks for. `own_group` is from its own #EXTGRP line.
    """

    title: str = ""
    attributes: dict[str, str] = field(default_factory=dict)
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    own_group: str = ""

    def add_headers(self, pairs: Iterable[tuple[str, object]]) -> None:
        for given, value in pairs:
            name, text = given.strip(" !").title().replace("Referrer", "Referer"), str(value).strip(' "')
            if is_header(name, text) and len(self.headers) < MAX_HEADERS:
                self.headers[name] = text

    def add_options(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Adds the headers among VLC's options or an entry's attributes. Only a few of those name any."""
        self.add_headers(
            (found[1], value) for name, value in pairs if (found := _HEADER_OPTION.fullmatch(name))
        )


def read_m3u(content: bytes) -> tuple[dict[str, str], list[M3uEntry]]:
    """Returns the attributes of the list itself, and its entries.

    No error quotes the text, which holds a login.
    """
    header: dict[str, str] = {}
    entries, entry, group, extended = [], M3uEntry(), "", False
    for number, raw in enumerate(content.splitlines(), 1):
        if len(raw) > MAX_LINE:
            raise SourceError(f"line {number} is longer than the limit of {MAX_LINE:,} bytes")
        # Line by line, because playlists are often pasted together from several.
        line = (UnicodeDammit(raw, ["utf-8", "windows-1252"]).unicode_markup or "").strip()
        tag, value = line[:7].upper(), line.partition(":")[2]
        if tag == "#EXTINF":
            entry.attributes, entry.title = _described(line[7:])
            extended = True
        elif tag == "#EXTM3U":
            header, extended = _described(line[7:])[0] | header, True
        elif tag == "#EXTGRP":
            group = entry.own_group = value.strip()
        elif tag == "#EXTVLC":
            entry.add_options([value.partition("=")[::2]])
        elif tag == "#EXTHTT":
            with suppress(ValueError, AttributeError, RecursionError):
                entry.add_headers(json.loads(value).items())
        elif tag == "#KODIPR" and value.partition("=")[0].rstrip().endswith("_headers"):
            entry.add_headers(_kodi_headers(value.partition("=")[2]))
        elif line.startswith(("#EXT-X-TARGETDURATION", "#EXT-X-STREAM-INF")):
            raise SourceError("it is one HLS stream, not a list of channels; put it under `streams`")
        elif line and not line.startswith("#"):
            entries.append(_completed(entry, line, group))
            entry = M3uEntry()
            if len(entries) > MAX_ENTRIES:
                raise SourceError(f"it has more than the limit of {MAX_ENTRIES:,} entries")
    if not extended:
        raise SourceError(
            "it is not an M3U playlist in UTF-8 or Windows-1252, since no line starts with #EXTM3U or #EXTINF"
        )
    return header, entries


def m3u_line(tag: str, attributes: Mapping[str, str], title: str | None = None) -> str:
    """Returns one line of M3U. The format has no escapes, so what would end a value or a line is replaced."""
    pairs = "".join(f' {name}="{_unquoted(value)}"' for name, value in attributes.items())
    return " ".join(f"{tag}{pairs}{'' if title is None else ',' + _unquoted(title)}".splitlines())


def _unquoted(text: str) -> str:
    return text.replace('"', "'")


def _described(text: str) -> tuple[dict[str, str], str]:
    """Returns the attributes and the title. Either may hold commas and quotes."""
    attributes = {}
    place = found.end() if (found := _DURATION.match(text)) else 0
    while found := _ATTRIBUTE.match(text, place):
        attributes[found[1].lower()] = found[found.lastindex or 0].strip()
        place = found.end()
    before, comma, title = text[place:].partition(",")
    return attributes, (title if comma else before).strip()


def _completed(entry: M3uEntry, line: str, group: str) -> M3uEntry:
    """Gives an entry its URL, group and headers.

    `group` is that of the latest #EXTGRP. Kodi's headers follow the URL, after a `|`.
    """
    url, _, headers = line.partition("|")
    entry.url = url.strip()
    if group and not entry.attributes.get("group-title"):
        entry.attributes["group-title"] = group
    entry.add_options(entry.attributes.items())
    entry.add_headers(_kodi_headers(headers))
    return entry


def _kodi_headers(text: str) -> list[tuple[str, str]]:
    """Parses headers that are written as `User-Agent=x&Referer=y`."""
    return [unquote(header).partition("=")[::2] for header in text.split("&") if header]
