"""Asks the inference process for the vectors of pictures and descriptions."""

import socket

import numpy as np

from filterd.core.errors import ModelError
from filterd.core.picture import Image
from filterd.inference import siglip
from filterd.inference.process.protocol import HEADER, VECTOR, is_own_user
from filterd.inference.requests import Priority

_ANSWER_WITHIN_S = 2.0
_TEXT_WITHIN_S = 30.0  # the text tower may have to be loaded first
_ANSWER_BYTES = len(VECTOR) + 4 * siglip.WIDTH


class InferenceClient:
    """A `VectorSource` that waits for the inference process. Any number of threads may use it."""

    def __init__(self, address: str, priority: Priority) -> None:
        self._address, self._priority = address, priority

    def encode(self, picture: Image) -> siglip.Vector:
        return self._ask(
            HEADER.pack(self._priority, *picture.shape[:2]) + picture.tobytes(), _ANSWER_WITHIN_S
        )

    def encode_text(self, description: str) -> siglip.Vector:
        text = description.encode()
        return self._ask(HEADER.pack(self._priority, 0, len(text)) + text, _TEXT_WITHIN_S)

    def _ask(self, request: bytes, within_s: float) -> siglip.Vector:
        try:
            with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as reply:
                connection.settimeout(within_s)
                connection.connect(self._address)
                if not is_own_user(connection):
                    raise ModelError("another user has taken the inference process's socket")
                connection.sendall(request)
                answer = reply.read(_ANSWER_BYTES)
        except OSError as error:
            raise ModelError(f"the inference process does not answer: {error.strerror or error}") from None
        if not answer.startswith(VECTOR):
            raise ModelError(answer.decode(errors="replace") or "the inference process does not answer")
        return np.frombuffer(answer, np.float32, offset=len(VECTOR))
