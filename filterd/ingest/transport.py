"""Cuts a transport stream (ISO/IEC 13818-1) wherever the tracks of a programme change.

PyAV knows only the tracks and codecs that it found on opening, so each part gets a demuxer of its own.
"""

import re
import zlib
from collections.abc import Iterator
from typing import NamedTuple

_PAT_PID = 0
_MAX_PROGRAMMES = 256
_MAX_SECTION_PACKETS = 8
_HANDOVER_STARTS = 24  # so many packets may begin before those that were under way are given up
_HANDOVER_BYTES = 4 << 20
_NAMING_DESCRIPTORS = {0x05, 0x0A, 0x56, 0x59, 0x6A, 0x7A, 0x7B, 0x7C}  # of a track's codec or language
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class _PmtTrack(NamedTuple):
    """A track in a PMT: its PID, and the bytes that name its codec and language."""

    pid: int
    description: bytes


class _ProgrammeMap(NamedTuple):
    """A programme's tracks, and the packets of the PMT that lists them."""

    tracks: tuple[_PmtTrack, ...]
    packets: bytes


class TransportSplitter:
    """Splits a transport stream into parts whose tracks do not change.

    Call `part` and read it to its end, until `ended`. Tables are found by their bytes and checksums. Until it
    is `settled`, a programme that is heard of for the first time is no change.
    """

    def __init__(self, pieces: Iterator[bytes], packet_bytes: int) -> None:
        self.ended = self.settled = False
        self.offset = 0  # of the present part in the whole stream
        self._pieces, self._size = pieces, packet_bytes
        self._buffer = b""
        self._read_bytes = 0
        self._pat = b""
        self._pmt_pids: dict[int, int] = {}  # by programme number
        self._maps: dict[int, _ProgrammeMap] = {}
        self._change: tuple[int, _ProgrammeMap] | None = None
        self._sections: dict[int, list[bytes]] = {}  # by PID, the packets of the one that is under way
        self._understood: dict[int, bytes] = {}
        self._listen()

    @property
    def programmes(self) -> dict[int, list[int]]:
        """The PIDs of each programme's tracks, in the order of the PAT."""
        return {n: [track.pid for track in self._maps[n].tracks] for n in self._pmt_pids if n in self._maps}

    def part(self) -> Iterator[bytes]:
        """Returns the next part's bytes.

        It begins with the tables, and ends with the packets that were under way at the change.
        """
        if self._change:
            self._maps[self._change[0]], self._change = self._change[1], None
        self._maps = {number: each for number, each in self._maps.items() if number in self._pmt_pids}
        tables = b"".join([self._pat, *(each.packets for each in self._maps.values())])
        self.settled, self.offset = False, self._read_bytes - len(self._buffer) - len(tables)
        return self._part(tables)

    def _part(self, tables: bytes) -> Iterator[bytes]:
        yield tables
        while True:
            yield self._scan()
            if self._change:
                yield self._handover()
                return
            if not self._fill():
                self.ended = True
                yield self._buffer
                return

    def _fill(self) -> bool:
        piece = next(filter(None, self._pieces), b"")
        self._buffer += piece
        self._read_bytes += len(piece)
        return bool(piece)

    def _scan(self) -> bytes:
        """Takes out of the buffer all that lies before a change, or that holds no unfinished table packet."""
        buffer, place = self._buffer, 0
        end = max(len(buffer) - self._size + 1, 0)
        while (found := self._tables.search(buffer, place)) and found.start() < end:
            start = found.start()
            is_table = self._read_packet(buffer[start : start + self._size])
            if self._change:
                self._buffer = buffer[start + self._size :]
                return buffer[:start]
            place = start + (self._size if is_table else 1)
        end = max(end, place)
        self._buffer = buffer[end:]
        return buffer[:end]

    def _handover(self) -> bytes:
        """Takes out of the buffer the rest of the packets that were under way at a change.

        A PMT can come in the middle of a picture, whose remaining packets the next demuxer would drop.
        """
        awaited = {track.pid for each in self._maps.values() for track in each.tracks}
        old, new, place, starts = bytearray(), bytearray(), 0, 0
        while awaited and starts < _HANDOVER_STARTS and place < _HANDOVER_BYTES:
            packet = self._buffer[place : place + self._size]
            if len(packet) < self._size and self._fill():
                continue
            if len(packet) < 188 or not packet.startswith(b"G"):
                break
            if packet[1] & 0x40:
                starts += 1
                awaited.discard(_pid(packet))
            (old if _pid(packet) in awaited else new).extend(packet)
            place += self._size
        self._buffer = bytes(new) + self._buffer[place:]
        return bytes(old)

    def _read_packet(self, packet: bytes) -> bool:
        """Takes a table's packet, and returns whether it completes a valid section.

        The same bytes also come by chance within other packets.
        """
        pid = _pid(packet)
        if packet[1] & 0x40:
            self._sections[pid] = []
        if (packets := self._sections.get(pid)) is None or len(packets) >= _MAX_SECTION_PACKETS:
            return False
        packets.append(packet)
        payload = b"".join(each[5 + each[4] if each[3] & 0x20 else 4 : 188] for each in packets)
        section = payload[1 + payload[0] :] if payload else b""
        length = 3 + (int.from_bytes(section[1:3]) & 0xFFF)
        if len(section := section[:length]) < max(length, 12):
            return False
        del self._sections[pid]
        if section == self._understood.get(pid):
            return True
        if not has_valid_checksum(section):
            return False
        self._understood[pid], is_current = section, section[5] & 1
        if is_current and pid == _PAT_PID and section[0] == 0:
            self._read_pat(section[8:-4], b"".join(packets))
        elif is_current and section[0] == 2:
            self._read_pmt(int.from_bytes(section[3:5]), pid, section[8:-4], b"".join(packets))
        return True

    def _read_pat(self, body: bytes, packets: bytes) -> None:
        rows = (body[at : at + 4] for at in range(0, min(len(body) - 3, 4 * _MAX_PROGRAMMES), 4))
        pmt_pids = {number: _pid(row[1:]) for row in rows if (number := int.from_bytes(row[:2]))}
        self.settled |= bool(self._maps) and pmt_pids != self._pmt_pids
        self._pat, self._pmt_pids = packets, pmt_pids
        self._understood = {_PAT_PID: self._understood[_PAT_PID]}
        self._listen()

    def _read_pmt(self, number: int, pid: int, body: bytes, packets: bytes) -> None:
        if self._pmt_pids.get(number) != pid:
            return
        new, old = _ProgrammeMap(tuple(_tracks_in(body)), packets), self._maps.get(number)
        if old.tracks != new.tracks if old else self.settled:
            self._change = number, new
        else:
            self._maps[number] = new

    def _listen(self) -> None:
        pids = {_PAT_PID, *self._pmt_pids.values()}
        headers = (
            re.escape((flag | pid).to_bytes(2)) for pid in pids for flag in (0, 0x2000, 0x4000, 0x6000)
        )
        self._tables = re.compile(b"G(?:%b)[\x10-\x1f\x30-\x3f]" % b"|".join(headers))
        self._sections.clear()


def has_valid_checksum(section: bytes) -> bool:
    return zlib.crc32(section.translate(_REVERSED_BITS)) == 0xFFFFFFFF


def _pid(packet: bytes) -> int:
    return int.from_bytes(packet[1:3]) & 0x1FFF


def _tracks_in(pmt: bytes) -> Iterator[_PmtTrack]:
    at = 4 + (int.from_bytes(pmt[2:4]) & 0xFFF)
    while at + 5 <= len(pmt):
        pid, description = _pid(pmt[at : at + 3]), pmt[at : at + 1]
        at, end = at + 5, min(at + 5 + (int.from_bytes(pmt[at + 3 : at + 5]) & 0xFFF), len(pmt))
        while at + 2 <= end:
            if pmt[at] in _NAMING_DESCRIPTORS:
                description += pmt[at : at + 2 + (min(pmt[at + 1], 4) if pmt[at] < 0x6A else 0)]
            at += 2 + pmt[at + 1]
        at = end
        yield _PmtTrack(pid, description)
