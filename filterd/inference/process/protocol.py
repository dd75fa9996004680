"""How the inference process is reached. A connection carries one picture in and one vector out.

It is closed without an answer if the model is not ready, or if too many pictures are waiting.
"""

import hashlib
import os
import socket
import struct
from pathlib import Path

SIZE = struct.Struct("!HH")  # the picture's height and width, which its RGB bytes follow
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
