"""Plain values of what PyAV gives."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import av
from av.stream import Stream


def fraction_of(ratio: av.AVRational | None) -> Fraction:
    """Returns a time base or an aspect, or 1 where FFmpeg knows none."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else Fraction(1)


def stream_of(packet: av.Packet[Any]) -> Stream:
    """Returns the stream of a packet that came from a container."""
    stream: Stream | None = packet.stream
    assert stream is not None
    return stream


def tags_of(metadata: Mapping[str, str]) -> dict[str, str]:
    """Returns tags that can be printed and written. PyAV keeps bytes that are not UTF-8 as surrogates."""
    return {
        key: text.encode(errors="surrogateescape").decode(errors="replace") for key, text in metadata.items()
    }
