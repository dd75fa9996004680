"""How the inference process is reached. A connection carries one request in and one answer out.

A request is a `HEADER` and then a picture's RGB bytes, or a description in UTF-8. Or it is `SOUND`, a
`SOUND_HEADER`, the language and the spellings on lines of their own, and the samples. An answer is `ANSWER`
and then a vector's floats, or a transcript as JSON; or else it is the reason why there is none.
"""

import hashlib
import os
import socket
import struct
from pathlib import Path
from typing import NamedTuple

from filterd.inference.whisper import Size

HEADER = struct.Struct("!BHH")  # the priority, the height and the width; or for a text, 0 and its bytes
SOUND = b"S"  # which is no priority
SOUND_HEADER = struct.Struct(
    "!fII"
)  # the seconds that are left, and the bytes of the text and of the samples
ANSWER = b"\0"
MAX_SIDE_PX = 512
_CREDENTIALS = struct.Struct("iII")


class Wanted(NamedTuple):
    """The models that an inference process is to hold, and the folder that stands in for the hub."""

    siglip: bool
    whisper: Size | None
    models_dir: Path | None


def address_for(state_dir: Path) -> str:
    """Returns the name of a daemon's socket. It is an abstract one, so a cluster's nodes need no folder."""
    return f"\0filterd-inference-{os.geteuid()}-{hashlib.sha256(bytes(state_dir)).hexdigest()[:16]}"


def is_own_user(connection: socket.socket) -> bool:
    """Returns whether the other end is this user's. An abstract socket has no permissions to see to that."""
    _, user, _ = _CREDENTIALS.unpack(
        connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    )
    return bool(user == os.geteuid())
