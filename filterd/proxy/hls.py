"""Reads HLS playlists (RFC 8216), with the parts of low-latency ones."""

import re

from filterd.proxy.playlists import Listing, Playlist

_ATTRIBUTE = re.compile(r'([A-Z0-9-]{1,32})=(?:"([^"]*)"|([^,]*))')


def read_hls(url: str, data: bytes) -> Playlist:
    """Raises `ValueError` if it makes no sense."""
    playlist = Playlist(url)
    stream = url.partition("?")[0]
    init = key = iv = None
    drm = is_segment = False
    number = offset = 0
    ends = {"#EXT-X-BYTERANGE": 0, "#EXT-X-PART": 0}

    def start_of(tag: str, byte_range: str) -> int:
        length, _, start = byte_range.partition("@")
        begins = int(start) if start else ends[tag]
        ends[tag] = begins + int(length)
        return begins

    def add(reference: str, start: int) -> None:
        vector = ((number if iv is None else iv) % (1 << 128)).to_bytes(16)
        playlist.segments[playlist.place(url, reference, start)] = Listing(stream, init, key, vector, drm)

    for line in filter(None, map(str.strip, data.decode("utf-8-sig", "replace").splitlines())):
        tag, _, value = line.partition(":")
        if not line.startswith("#"):
            if is_segment:
                add(line, offset)
            number, offset, is_segment = number + 1, 0, False
            continue
        given = {name: quoted or bare.strip() for name, quoted, bare in _ATTRIBUTE.findall(value)}
        uri = given.get("URI", "")
        match tag:
            case "#EXTINF":
                is_segment = True
            case "#EXT-X-MEDIA-SEQUENCE":
                number = int(value)
            case "#EXT-X-SKIP":
                number += int(given.get("SKIPPED-SEGMENTS", 0))
            case "#EXT-X-BYTERANGE":
                offset = start_of(tag, value)
            case "#EXT-X-MAP":
                init = playlist.companion(url, uri, int(given.get("BYTERANGE", "").partition("@")[2] or 0))
            case "#EXT-X-KEY":
                method = given.get("METHOD")
                plain_key = method == "AES-128" and given.get("KEYFORMAT", "identity") == "identity"
                key = playlist.companion(url, uri) if plain_key else None
                iv = int(given["IV"], 16) if "IV" in given else None
                drm = method != "NONE" and not plain_key
            case "#EXT-X-PART":
                add(uri, start_of(tag, given["BYTERANGE"]) if "BYTERANGE" in given else 0)
            case "#EXT-X-PRELOAD-HINT" if given.get("TYPE") == "PART":
                add(uri, int(given.get("BYTERANGE-START", 0)))
    return playlist
