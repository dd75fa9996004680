"""The ID3 tags that open a segment of packed audio, and hold its time (RFC 8216, section 3.4)."""

PACKED_FORMATS = ("aac", "ac3", "eac3", "mp3")
TAG_HEADER_BYTES = 10
_TIMESTAMP_OWNER = b"com.apple.streaming.transportStreamTimestamp\0"


def tag_bytes(head: bytes) -> int:
    """Returns the length of the tag that these bytes begin with, or 0."""
    if not head.startswith(b"ID3") or len(head) < TAG_HEADER_BYTES:
        return 0
    return TAG_HEADER_BYTES + sum(byte << 7 * (3 - index) for index, byte in enumerate(head[6:10]))


def start_in(tag: bytes) -> float | None:
    """Returns the segment's start in seconds, if the tag states it."""
    stamp = tag.partition(_TIMESTAMP_OWNER)[2][:8]
    return int.from_bytes(stamp) % (1 << 33) / 90_000 if stamp else None
