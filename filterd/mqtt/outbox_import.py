"""A reader for the outbox's file of format 1, whose lines each hold a CRC-32, the format and JSON."""

import json
import zlib
from functools import partial
from pathlib import Path

_MAX_LINE = 1 << 20


def read_format_1(path: Path) -> tuple[list[str], bool]:
    """Returns the JSON of each unconfirmed event, in order, and whether every line could be read."""
    events, confirmed, whole = {}, 0, True
    try:
        with path.open("rb") as file:
            for line in iter(partial(file.readline, _MAX_LINE), b""):
                body = line[9:].removesuffix(b"\n")
                if not line.startswith(b"%08x 1 " % zlib.crc32(body)):
                    whole = False
                elif "event" in (record := json.loads(body[2:])):
                    events[record["number"]] = json.dumps(record["event"])
                else:
                    confirmed = record["confirmed"]
    except OSError:
        whole = False
    return [text for number, text in events.items() if number > confirmed], whole
