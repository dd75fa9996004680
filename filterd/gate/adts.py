"""Adds and removes ADTS, the header that AAC has only in a transport stream (ISO/IEC 13818-7)."""

RATES = (96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000)
# By channel configuration. The first stands for any layout that a programme config element describes.
LAYOUTS = ("", "mono", "stereo", "3.0", "4.0", "5.0", "5.1", "7.1")
_LOW_COMPLEXITY = 2


def has_header(data: bytes) -> bool:
    return len(data) > 7 and data[0] == 0xFF and data[1] & 0xF6 == 0xF0


def with_header(data: bytes, rate: int, layout: str) -> bytes:
    if has_header(data):
        return data
    fields = RATES.index(rate) << 34 | LAYOUTS.index(layout) << 30 | (len(data) + 7) % 8192 << 13
    return (0xFFF1_4000_001F_FC | fields).to_bytes(7) + data


def without_header(data: bytes) -> bytes:
    has_checksum = not data[1] & 1
    return data[9 if has_checksum else 7 :]


def plain_layout(data: bytes, config: bytes | None) -> str:
    """Returns the layout of an AAC-LC packet that a header alone can describe, else "".

    `config` is its track's.
    """
    if has_header(data):
        kind, number = (data[2] >> 6) + 1, (data[2] & 1) << 2 | data[3] >> 6
    elif config and len(config) > 1 and not config[1] & 4:  # that flag shortens its frames
        kind, number = config[0] >> 3, config[1] >> 3 & 15
    else:
        return ""
    return LAYOUTS[number] if kind == _LOW_COMPLEXITY and number < len(LAYOUTS) else ""
