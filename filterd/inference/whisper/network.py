"""Runs Whisper's encoder and decoder.

Whisper knows only sound that is padded to 30 s, and without that it drops words and repeats itself. But what
the padding becomes hardly depends on the sound. So it is encoded once, and each utterance attends to a sample
of it.
"""

import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from filterd.inference.onnx_session import Session
from filterd.inference.whisper import LONGEST_S, RATE, Floats, Sound
from filterd.inference.whisper.graphs import NEW
from filterd.inference.whisper.spectrum import log_mel

STEP_S = 0.02  # of the encoder's output
_STEPS = round(LONGEST_S / STEP_S)
_SILENT_STEPS = 10
_PADDING = range(262, _STEPS, 25)
_UNSEEN = -1e9

Memory = dict[str, Floats]
"""The keys and values of attention, by the names that the graphs give them."""


class Prediction(NamedTuple):
    """What follows a token: the `log_probs` of the next, and where each alignment head seeks that."""

    log_probs: Floats
    attention: Floats


class Branch(NamedTuple):
    """A token to be decoded, and the slots of those that come before it."""

    token: int
    before: tuple[int, ...]


class Decoder:
    """The decoder, for one utterance. Tokens get `slots` in the order in which they come, and form a tree."""

    def __init__(self, session: Session, sound: Memory, steps: int) -> None:
        self.slots = 0
        self._session, self._sound, self._steps = session, sound, steps
        self._own = _no_memory(session, "own")

    def predict(self, branches: Sequence[Branch]) -> list[Prediction]:
        """Decodes several tokens at once, which costs little more than one."""
        bias = np.full((len(branches), self.slots + len(branches)), _UNSEEN, np.float32)
        for row, branch in enumerate(branches):
            bias[row, [*branch.before, self.slots + row]] = 0
        tokens, positions = np.array(
            [(each.token, len(each.before)) for each in branches], np.float32
        ).T.copy()
        inputs = {"tokens": tokens, "positions": positions, "own_bias": bias, **self._own, **self._sound}
        log_probs, attention, *own = self._session.run(None, inputs)
        self._own, self.slots = dict(zip(self._own, own, strict=True)), self.slots + len(branches)
        return list(map(Prediction, log_probs, attention[..., -self._steps :].swapaxes(0, 1), strict=True))


class Network:
    """Whisper's two graphs and its encoded padding. Threads may share it."""

    def __init__(self, encoder: Path, decoder: Path, padding: Path) -> None:
        self._encoder, self._decoder = Session(encoder), Session(decoder)
        with np.load(padding) as arrays:
            self._padding: Memory = dict(arrays)

    def decoder_for(self, sound: Sound) -> Decoder:
        steps = min(round(len(sound) / RATE / STEP_S) + _SILENT_STEPS, _STEPS)
        later = [number for number, step in enumerate(_PADDING) if step >= steps]
        # Each step of the sample counts for those that were left out.
        bias = np.repeat(np.array([math.log(_PADDING.step), 0], np.float32), [len(later), steps])
        memory = _encode(self._encoder, sound, steps, _picked(self._padding, later), bias)
        heard = {name: array for name, array in memory.items() if name.startswith("sound")}
        return Decoder(self._decoder, {**heard, "sound_bias": bias}, steps)


def encode_padding(encoder: Path) -> bytes:
    """Returns the sample of the padding as an `npz` file. Noise takes the place of the utterance."""
    session, file = Session(encoder), io.BytesIO()
    noise = np.random.default_rng(0).normal(size=4 * RATE).astype(np.float32)
    memory = _encode(session, noise, _STEPS, _no_memory(session, ""), np.zeros(_STEPS, np.float32))
    np.savez(file, allow_pickle=False, **_picked(memory, _PADDING))
    return file.getvalue()


def _encode(encoder: Session, sound: Sound, steps: int, padding: Memory, bias: Floats) -> Memory:
    inputs = {"bands": log_mel(sound, 2 * steps)[None], "positions": np.arange(steps, dtype=np.float32)}
    outputs = encoder.run([NEW + name for name in padding], {**inputs, **padding, "own_bias": bias})
    return dict(zip(padding, outputs, strict=True))


def _picked(memory: Memory, steps: Sequence[int]) -> Memory:
    return {
        name: array.take(np.array(steps, int), 2 if "keys" in name else 1) for name, array in memory.items()
    }


def _no_memory(session: Session, kind: str) -> Memory:
    return {
        each.name: np.zeros([side if isinstance(side, int) else 0 for side in each.shape], np.float32)
        for each in session.inputs
        if each.name.startswith(kind) and each.shape
    }
