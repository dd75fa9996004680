"""Reads the cues for advert breaks in SCTE 35's splice information sections."""

from collections.abc import Iterator

from filterd.core.cues import UNSTATED_S, BreakCue
from filterd.ingest.transport import has_valid_checksum

_TABLE = b"\xfc"
_SPLICE_INSERT, _TIME_SIGNAL = 5, 6
_SEGMENTATION = 2
# A break, then adverts, placement opportunities and blocks of adverts. Each ends with the next number.
_BREAK_STARTS = (0x22, 0x30, 0x32, 0x34, 0x36, 0x44, 0x46)
_TICKS_PER_S = 90_000
_WRAP = 1 << 33
_NEAR_S = 60.0  # a time further off is on a clock that a remuxer has since replaced


class _Bits:
    """Bytes that are read some bits at a time. Reading past their end raises ValueError."""

    def __init__(self, data: bytes) -> None:
        self._value, self.left = int.from_bytes(data), 8 * len(data)

    def take(self, count: int) -> int:
        self.left -= count
        return self._value >> self.left & (1 << count) - 1

    def splice_time(self) -> int | None:
        specified = self.take(1)
        value = self.take(39 if specified else 7)
        return value % _WRAP if specified else None


def read_cues(section: bytes, clock_s: float, position_s: float) -> list[BreakCue]:
    """Returns a section's cues, or none if it is damaged or encrypted.

    It came when the stream's own clock stood at `clock_s`, which is at `position_s`.
    """
    section = section[: 3 + (int.from_bytes(section[1:3]) & 0xFFF)]
    if not section.startswith(_TABLE) or not has_valid_checksum(section):
        return []
    bits = _Bits(section[4:-4])
    try:
        encrypted, _, adjustment, _, command = (bits.take(count) for count in (1, 6, 33, 32, 8))
        read = {_SPLICE_INSERT: _splice_insert, _TIME_SIGNAL: _time_signal}.get(command)
        found = list(read(bits)) if read and not encrypted else []
    except ValueError:
        return []

    def place(ticks: int | None) -> float:
        if ticks is None:
            return position_s
        ahead_s = (
            (ticks + adjustment - clock_s * _TICKS_PER_S + _WRAP / 2) % _WRAP - _WRAP / 2
        ) / _TICKS_PER_S
        return position_s + ahead_s if abs(ahead_s) < _NEAR_S else position_s

    return [BreakCue(duration_s, place(ticks), series) for ticks, duration_s, series in found]


def _splice_insert(bits: _Bits) -> Iterator[tuple[int | None, float, int]]:
    _, cancelled, _ = (bits.take(count) for count in (32, 1, 7))
    if cancelled:
        yield None, 0.0, 0
        return
    leaves, whole_programme, has_duration, immediate, _ = (bits.take(count) for count in (1, 1, 1, 1, 4))
    ticks = None
    for _ in range(1 if whole_programme else bits.take(8)):
        bits.take(0 if whole_programme else 8)
        ticks = None if immediate else bits.splice_time()
    duration_s = bits.take(40) % _WRAP / _TICKS_PER_S if has_duration else 0
    yield ticks, (duration_s or UNSTATED_S) if leaves else 0.0, 0


def _time_signal(bits: _Bits) -> Iterator[tuple[int | None, float, int]]:
    ticks = bits.splice_time()
    end = -8 * bits.take(16) + bits.left
    while bits.left > end:
        tag, size = bits.take(8), bits.take(8)
        descriptor = _Bits(bits.take(8 * size).to_bytes(size))
        if tag != _SEGMENTATION or descriptor.take(32).to_bytes(4) != b"CUEI":
            continue
        _, cancelled, _ = (descriptor.take(count) for count in (32, 1, 7))
        if cancelled:
            continue
        whole_programme, has_duration, _ = (descriptor.take(count) for count in (1, 1, 6))
        descriptor.take(0 if whole_programme else 48 * descriptor.take(8))
        duration_s = descriptor.take(40) / _TICKS_PER_S if has_duration else 0
        descriptor.take(8 * (descriptor.take(16) & 0xFF))  # the identifier of what is on
        kind = descriptor.take(8)
        if (start := kind & ~1) in _BREAK_STARTS:
            yield ticks, (duration_s or UNSTATED_S) if kind == start else 0.0, start
