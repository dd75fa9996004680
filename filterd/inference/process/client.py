"""Asks the inference process for pictures' vectors."""

import socket

import numpy as np

from filterd.core.errors import ModelError
from filterd.core.picture import Image
from filterd.inference import siglip
from filterd.inference.process.protocol import SIZE, is_own_user

_ANSWER_WITHIN_S = 2.0
_VECTOR_BYTES = 4 * siglip.WIDTH


class InferenceClient:
    """A `PictureEncoder` that waits for the inference process. Any number of threads may use it."""

    def __init__(self, address: str) -> None:
        self._address = address

    def encode(self, picture: Image) -> siglip.Vector:
        try:
            with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as reply:
                connection.settimeout(_ANSWER_WITHIN_S)
                connection.connect(self._address)
                if not is_own_user(connection):
                    raise ModelError("another user has taken the inference process's socket")
                connection.sendall(SIZE.pack(*picture.shape[:2]) + picture.tobytes())
                answer = reply.read(_VECTOR_BYTES)
        except OSError as error:
            raise ModelError(f"the inference process does not answer: {error.strerror or error}") from None
        if len(answer) < _VECTOR_BYTES:
            raise ModelError("the inference process is busy, or has no model yet")
        return np.frombuffer(answer, np.float32)
