"""Writes SCTE 35's sections, and adds them to a transport stream, which FFmpeg's muxer cannot do."""

import zlib

_PID, _PMT_PID, _VIDEO_PID = 0x1F4, 0x1000, 0x100
_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def _fields(*pairs):
    """Bytes from pairs of a width in bits and a value."""
    bits = "".join(f"{value:0{width}b}" for width, value in pairs)
    return int(bits, 2).to_bytes(len(bits) // 8)


def with_checksum(section):
    inverted = zlib.crc32(section.translate(_REVERSED)) ^ 0xFFFFFFFF
    return section + inverted.to_bytes(4, "little").translate(_REVERSED)


def _time(seconds):
    return _fields((1, 1), (6, 63), (33, round(seconds * 90_000) % 2**33))


def _section(kind, command, descriptors=b"", adjustment_s=0):
    head = _fields((15, 0), (33, round(adjustment_s * 90_000)), (20, 0xFFF), (12, len(command)), (8, kind))
    body = head + command + len(descriptors).to_bytes(2) + descriptors
    return with_checksum(_fields((8, 0xFC), (4, 3), (12, len(body) + 4)) + body)


def splice_insert(at_s, leaves=True, duration_s=None, adjustment_s=0):
    """Without a time, it takes effect at once."""
    flags = (1, leaves), (1, 1), (1, duration_s is not None), (1, at_s is None), (4, 15)
    command = _fields((32, 7), (8, 0x7F), *flags) + (b"" if at_s is None else _time(at_s))
    return _section(5, command + (_time(duration_s) if duration_s else b"") + bytes(4), b"", adjustment_s)


def time_signal(at_s, kind, duration_s=None):
    body = b"CUEI" + _fields((32, 7), (8, 0x7F), (1, 1), (1, duration_s is not None), (6, 63))
    body += (round(duration_s * 90_000).to_bytes(5) if duration_s else b"") + bytes(
        [8, 8, *range(8), kind, 0, 0]
    )
    return _section(6, _time(at_s), bytes([2, len(body)]) + body)


def _packet(pid, count, section):
    return (_fields((8, 0x47), (3, 2), (13, pid), (4, 1), (4, count % 16), (8, 0)) + section).ljust(
        188, b"\xff"
    )


def with_sections(stream, sections):
    """FFmpeg's transport stream, with a track that has each section before the picture of its number."""
    packets, pictures, count = [], 0, 0
    for packet in (stream[at : at + 188] for at in range(0, len(stream), 188)):
        pid = int.from_bytes(packet[1:3]) & 0x1FFF
        if pid == _PMT_PID:
            table = packet[8 : 4 + (int.from_bytes(packet[6:8]) & 0xFFF)]
            table = (
                table[:7]
                + b"\xf0\x06\x05\x04CUEI"
                + table[9:]
                + _fields((8, 0x86), (3, 7), (13, _PID), (16, 0xF000))
            )
            packet = _packet(
                pid, packet[3], with_checksum(_fields((12, 0x02B), (12, len(table) + 4)) + table)
            )
        elif pid == _VIDEO_PID and packet[1] & 0x40:
            if pictures in sections:
                packets.append(_packet(_PID, count := count + 1, sections[pictures]))
            pictures += 1
        packets.append(packet)
    return b"".join(packets)
