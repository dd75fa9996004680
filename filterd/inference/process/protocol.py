"""How the inference process is reached. A connection carries one request in and one answer out.

A request is a `HEADER` and then a picture's RGB bytes, or a description in UTF-8. An answer is `VECTOR` and
its floats, or the reason in words why there is none.
"""

import hashlib
import os
import socket
import struct
from pathlib import Path

HEADER = struct.Struct("!BHH")  # the priority, the height and the width; or for a text, 0 and its bytes
VECTOR = b"\0"
MAX_SIDE_PX = 512
_CREDENTIALS = struct.Struct("iII")


def address_for(state_dir: Path) -> str:
    """Returns the name of a daemon's socket. It is an abstract one, so a cluster's nodes need no folder."""
    return f"\0filterd-inference-{os.geteuid()}-{hashlib.sha256(bytes(state_dir)).hexdigest()[:16]}"


def is_own_user(connection: socket.socket) -> bool:
    """Returns whether the other end is this user's. An abstract socket has no permissions to see to that."""
    _, user, _ = _CREDENTIALS.unpack(
        connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    )
    return bool(user == os.geteuid())
