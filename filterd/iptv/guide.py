"""A provider's XMLTV guide as viewers get it: only the offered channels, and without the login."""

import lzma
import re
import zlib
from collections.abc import Iterator

from lxml import etree

from filterd.core.errors import SourceError
from filterd.iptv.lineup import Lineup

MAX_GUIDE_MIB = 1024
_MAX_ELEMENT_BYTES = 4 << 20
_PIECE = 1 << 16
_GZIP, _XZ = b"\x1f", b"\xfd"
_OPENING = b'<?xml version="1.0" encoding="UTF-8"?>\n<tv>\n'
_BARE_AMPERSAND = re.compile(rb"""(?s)(<!\[CDATA\[.*?(?:\]\]>|$))|&(?=\w{0,32}[\s=<"'&])""")
# These hold digits by rule, among which a password such as 0000 is found by chance.
_NUMERIC = {"start", "stop", "pdc-start", "vps-start", "date", "episode-num"}


class GuideFilter:
    """Filters an XMLTV guide down to a lineup's channels, and clears it of the login.

    It takes the guide piece by piece, packed or not, and gives XML in UTF-8. Players find a channel in the
    guide by its `tvg-id`, or failing that by its name.
    """

    def __init__(self, lineup: Lineup) -> None:
        self._scrubber = scrubber = lineup.scrubber
        channels = lineup.channels.values()
        self._ids = {_key(entry.attributes.get("tvg-id", "")) for entry in channels} - {""}
        self._hidden_ids = {_key(scrubber.cleared(each)) for each in lineup.hidden_ids} - {""}
        names = (name for entry in channels for name in (entry.title, entry.attributes.get("tvg-name", "")))
        self._names = set(map(_key, names)) - {""}
        self._unpacker = _Unpacker()
        # Providers' guides are often not well formed, and players read them all the same.
        self._parser = etree.XMLPullParser(
            ["start", "end"], tag=["tv", "channel", "programme"], recover=True, resolve_entities=False
        )
        self._root: etree._Element | None = None
        self._ended = False
        self._size = self._waiting_bytes = 0

    def feed(self, data: bytes) -> Iterator[bytes]:
        for piece in self._unpacker.unpack(data):
            self._size += len(piece)
            self._waiting_bytes += len(piece)
            if self._size > MAX_GUIDE_MIB << 20 or self._waiting_bytes > _MAX_ELEMENT_BYTES:
                raise SourceError(
                    f"the guide is larger than {MAX_GUIDE_MIB} MiB, or has an entry of over 4 MiB"
                )
            self._parser.feed(_escaped(piece))
            yield b"".join(self._entries())

    def finish(self) -> bytes:
        """Returns the closing tag, which only a whole guide gets."""
        if self._root is None:
            raise SourceError("it is not an XMLTV guide")
        if not (self._ended and self._unpacker.whole):
            raise SourceError("the guide is cut short")
        return b"</tv>\n"

    def _entries(self) -> Iterator[bytes]:
        for event, element in self._parser.read_events():
            assert isinstance(element, etree._Element)
            parent = element.getparent()
            if element.tag == "tv" and parent is None:
                self._root, self._ended = element, event == "end"
                yield b"" if self._ended else _OPENING
            elif event == "end" and parent is not None and self._root is not None:
                self._waiting_bytes = 0
                parent.remove(element)
                if self._is_offered(element):
                    yield self._cleared(element)

    def _is_offered(self, element: etree._Element) -> bool:
        cleared = self._scrubber.cleared
        given = _key(cleared(element.get("id" if element.tag == "channel" else "channel", "")))
        if element.tag == "channel" and given and given not in self._hidden_ids:
            names = (_key(cleared(name.text or "")) for name in element.iterfind("display-name"))
            if not self._names.isdisjoint(names):
                self._ids.add(given)
        return given in self._ids

    def _cleared(self, entry: etree._Element) -> bytes:
        cleared = self._scrubber.cleared
        etree.strip_elements(entry, etree.Comment, etree.ProcessingInstruction, etree.Entity, with_tail=False)
        for element in entry.iter():
            if element.text and (element.tag not in _NUMERIC or "://" in element.text):
                element.text = cleared(element.text)
            element.tail = element.tail and cleared(element.tail)
            for name, value in element.items():
                if name not in _NUMERIC and (shown := cleared(str(value))) != value:
                    element.set(name, shown)
        return etree.tostring(entry, encoding="utf-8", with_tail=False) + b"\n"


class _Unpacker:
    """Undoes gzip or xz, which HTTP leaves as they are. Either may have several members."""

    def __init__(self) -> None:
        self._magic = b""
        self._member: zlib._Decompress | lzma.LZMADecompressor | None = None

    @property
    def whole(self) -> bool:
        return self._member is None

    def unpack(self, data: bytes) -> Iterator[bytes]:
        self._magic = self._magic or data[:1]
        if self._magic not in (_GZIP, _XZ):
            yield data
            return
        while self._member or (data := data.lstrip(b"\0")).startswith(self._magic):
            member = self._member or (
                zlib.decompressobj(31) if self._magic == _GZIP else lzma.LZMADecompressor()
            )
            try:
                piece = member.decompress(data, _PIECE)
            except zlib.error, lzma.LZMAError:
                raise SourceError("the guide is damaged") from None
            self._member = None if member.eof else member
            data = member.unused_data if member.eof else getattr(member, "unconsumed_tail", b"")
            if not (piece or data):
                return
            yield piece


def _escaped(xml: bytes) -> bytes:
    """Escapes each bare `&`, as in "Tom & Jerry" or a link's query.

    The parser would drop what follows it.
    """
    return _BARE_AMPERSAND.sub(lambda found: found[1] or b"&amp;", xml)


def _key(name: str) -> str:
    """Returns a name as Kodi compares it: it ignores case, and takes `_` for a space."""
    return name.strip().casefold().replace("_", " ")
