"""What an HLS playlist says about reading its segments and parts."""

import re

from filterd.ingest.hls.playlist import Resource, read_playlist
from filterd.proxy.exchange import canonical
from filterd.proxy.playlists import Encryption, Playlist, SegmentListing

_DIRECTIVE = re.compile(r"(?<=[?&])_HLS_\w+=[^&]*&?")


def read_hls(url: str, data: bytes, known: list[Playlist]) -> Playlist:
    """Parses an HLS playlist.

    `known` are the client's playlists, the latest first. Raises `ValueError` if it makes no sense.
    """
    playlist = Playlist(_without_directives(url))
    stream = playlist.url.partition("?")[0]
    earlier = next((each.hls for each in known if each.url == playlist.url), None)
    master = next((each for each in known if stream in each.children), None)
    imports = master.hls.variables if master and master.hls else {}
    playlist.hls = read = read_playlist(url, data, imports, earlier)
    named = (*(variant.url for variant in read.variants), *(each.url for each in read.renditions))
    playlist.children = {playlist.place(url, each).url.partition("?")[0] for each in named if each}
    for key in read.session_keys:
        playlist.add_resource(url, key)

    def encryption_of(resource: Resource | None) -> Encryption | None:
        return (
            Encryption(playlist.add_resource(url, resource.key.url), resource.key.iv)
            if resource and resource.key
            else None
        )

    for segment in (*read.segments, *read.parts):
        media, init = segment.media, segment.init
        playlist.segments[playlist.place(url, media.url, media.start)] = SegmentListing(
            stream,
            playlist.add_resource(url, init.url, init.start) if init else None,
            encryption_of(media),
            encryption_of(init),
            segment.drm,
            f"{master.url} {segment.epoch}" if master else "",
        )
    return playlist


def _without_directives(url: str) -> str:
    """Returns a playlist's URL without its `_HLS_` parameters.

    A player of low-latency HLS asks for each version of one playlist under another query.
    """
    return canonical(_DIRECTIVE.sub("", url).rstrip("?&"))
