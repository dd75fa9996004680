"""Extended M3U, as IPTV providers write it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote

from filterd.errors import SourceError

MAX_ENTRIES = 250_000
MAX_LINE = 16_384

_DURATION = re.compile(r"[\s:]*[-+]?[\d.]*")
_ATTRIBUTE = re.compile(
    r"""
    (?: \s*+ , (?= \s*+ [\w-]++ =" ) | (?: \s++ [\w-]++ (?= \s++ \w ) )*+ )  # a stray comma or words
    \s*+ ([\w-]++) \s*+ =
    # The value may hold quotes of its own.
    (?: \s*+ " ( [^"]*+ (?: " [^"=,]*+ " [^"=]*+ )*? ) " (?= \s*+ (?: , | $ | [\w-]++ \s*+ = ) )
      | \s*+ " ([^"]*+) " | '([^']*+)' | ([^\s,"]*+) )
    """,
    re.VERBOSE,
)
_HEADERS = {"user-agent": "user_agent", "referrer": "referer", "referer": "referer"}


@dataclass(slots=True)
class Entry:
    """`headers` holds the `user_agent` and `referer` that the channel asks for."""

    title: str = ""
    attributes: dict[str, str] = field(default_factory=dict)
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)

    def ask_for(self, name: str, value: str) -> None:
        header, value = _HEADERS.get(name.strip().lower().removeprefix("http-")), value.strip(' "')
        if header and re.fullmatch(r"[ -~]{1,1024}", value):
            self.headers[header] = value


def read_m3u(content: bytes) -> tuple[dict[str, str], list[Entry]]:
    """The attributes of the list itself, and its entries. No error quotes the text, which holds a login."""
    header: dict[str, str] = {}
    entries, entry, group, extended = [], Entry(), "", False
    for number, raw in enumerate(content.splitlines(), 1):
        if len(raw) > MAX_LINE:
            raise SourceError(f"line {number} is longer than the limit of {MAX_LINE:,} bytes")
        line = raw.decode(errors="replace").strip().removeprefix("\ufeff")
        tag = line[:7].upper()
        if tag == "#EXTINF":
            entry.attributes, entry.title = _described(line[7:])
            extended = True
        elif tag == "#EXTM3U":
            header, extended = _described(line[7:])[0] | header, True
        elif tag == "#EXTGRP":
            group = line[8:].strip()
        elif tag == "#EXTVLC":
            entry.ask_for(*line.partition(":")[2].partition("=")[::2])
        elif line.startswith(("#EXT-X-TARGETDURATION", "#EXT-X-STREAM-INF")):
            raise SourceError("it is one HLS stream, not a list of channels; put it under `streams`")
        elif line and not line.startswith("#"):
            if group and not entry.attributes.get("group-title"):
                entry.attributes["group-title"] = group
            entries.append(_completed(entry, line))
            entry, group = Entry(), ""
            if len(entries) > MAX_ENTRIES:
                raise SourceError(f"it has more than the limit of {MAX_ENTRIES:,} entries")
    if not extended:
        raise SourceError("it is not an M3U playlist in UTF-8, since no line starts with #EXTM3U or #EXTINF")
    return header, entries


def m3u_line(tag: str, attributes: Mapping[str, str], title: str | None = None) -> str:
    """M3U has no escapes, so what would end a value or a line is replaced."""
    pairs = "".join(f' {name}="{_unquoted(value)}"' for name, value in attributes.items())
    return " ".join(f"{tag}{pairs}{'' if title is None else ',' + _unquoted(title)}".splitlines())


def _unquoted(text: str) -> str:
    return text.replace('"', "'")


def _described(text: str) -> tuple[dict[str, str], str]:
    """The attributes and the title. Either may hold commas and quotes."""
    attributes = {}
    place = found.end() if (found := _DURATION.match(text)) else 0
    while found := _ATTRIBUTE.match(text, place):
        attributes[found[1].lower()] = found[found.lastindex or 0].strip()
        place = found.end()
    before, comma, title = text[place:].partition(",")
    return attributes, (title if comma else before).strip()


def _completed(entry: Entry, line: str) -> Entry:
    """Kodi's headers follow the URL, as in `URL|User-Agent=x&Referer=y`."""
    url, _, headers = line.partition("|")
    entry.url = url.strip()
    for name in ("http-user-agent", "http-referrer", "user-agent"):
        if name in entry.attributes:
            entry.ask_for(name, entry.attributes[name])
    for header in headers.split("&") if headers else ():
        entry.ask_for(*unquote(header).partition("=")[::2])
    return entry
