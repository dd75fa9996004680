"""Asks the inference process for the vectors of pictures and descriptions, and for the words in sound."""

import json
import socket

import numpy as np

from filterd.core.errors import ModelError
from filterd.core.picture import Image
from filterd.inference import siglip
from filterd.inference.process.protocol import ANSWER, HEADER, SOUND, SOUND_HEADER, is_own_user
from filterd.inference.requests import Priority
from filterd.inference.whisper import Sound, SpokenWord, Transcript

_ANSWER_WITHIN_S = 2.0
_TEXT_WITHIN_S = 30.0  # the text tower may have to be loaded first
_LEAST_WAIT_S = 0.1
_MOST_ANSWER_BYTES = 1 << 16


class InferenceClient:
    """A `VectorSource` and `Recogniser` that waits for the inference process. Threads may share it."""

    def __init__(self, address: str, priority: Priority) -> None:
        self._address, self._priority = address, priority

    def encode(self, picture: Image) -> siglip.Vector:
        return self._vector(
            HEADER.pack(self._priority, *picture.shape[:2]) + picture.tobytes(), _ANSWER_WITHIN_S
        )

    def encode_text(self, description: str) -> siglip.Vector:
        text = description.encode()
        return self._vector(HEADER.pack(self._priority, 0, len(text)) + text, _TEXT_WITHIN_S)

    def recognise(
        self, sound: Sound, language: str, spellings: tuple[str, ...], within_s: float
    ) -> Transcript:
        text, samples = "\n".join([language, *spellings]).encode(), sound.tobytes()
        request = SOUND + SOUND_HEADER.pack(within_s, len(text), len(samples)) + text + samples
        answer = json.loads(self._ask(request, max(within_s, _LEAST_WAIT_S)))
        return Transcript(*([SpokenWord(*word) for word in words] for words in answer))

    def _vector(self, request: bytes, within_s: float) -> siglip.Vector:
        return np.frombuffer(self._ask(request, within_s), np.float32)

    def _ask(self, request: bytes, within_s: float) -> bytes:
        try:
            with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as reply:
                connection.settimeout(within_s)
                connection.connect(self._address)
                if not is_own_user(connection):
                    raise ModelError("another user has taken the inference process's socket")
                connection.sendall(request)
                answer = reply.read(_MOST_ANSWER_BYTES)
        except OSError as error:
            raise ModelError(f"the inference process does not answer: {error.strerror or error}") from None
        if not answer.startswith(ANSWER):
            raise ModelError(answer.decode(errors="replace") or "the inference process does not answer")
        return answer.removeprefix(ANSWER)
