"""Whisper, which gives the words of an utterance and their times."""

import json
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from filterd.core.errors import ModelError

RATE = 16_000
LONGEST_S = 30.0
_LANGUAGES = """
af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr ht hu hy
id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps pt ro ru
sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo zh
"""
LANGUAGES = frozenset(_LANGUAGES.split())

Size = Literal["tiny", "base", "small"]
Sound = NDArray[np.float32]
"""One channel at `RATE`, from -1 to 1."""

_WINDOW, _HOP, _BANDS = 400, 160, 80
_STEP_S = 0.02  # of the encoder's output
_PADDED_S = 10.0  # Whisper was trained on 30 s, which cost four times as much
_TOKENS_PER_S = 8
_MOST_TOKENS, _MOST_HINTED = 448, 100
_MAY_BE_NO_SPEECH, _UNLIKELY = 0.3, 0.01
_SPACE = "Ġ"  # as the vocabulary writes it


class SpokenWord(NamedTuple):
    """A word as Whisper spells it, and its span in seconds from the start of the utterance."""

    text: str
    start_s: float
    end_s: float


class Recogniser(Protocol):
    """Anything that does Whisper's work. It raises ModelError if it cannot."""

    def recognise(self, sound: Sound, language: str, hint: str, within_s: float) -> list[SpokenWord]:
        """Returns an utterance's words. Those in the `hint` are the more likely to be heard.

        Where the video does not wait, it gives up after `within_s`.
        """


class Whisper:
    """A converted model in this process, which so many `threads` may use at once. It survives no fork."""

    def __init__(self, folder: Path, tokenizer: Path, threads: int = 1) -> None:
        import ctranslate2
        from tokenizers import Tokenizer

        try:
            self._model = ctranslate2.models.Whisper(str(folder), inter_threads=threads, intra_threads=1)
        except RuntimeError as error:
            raise ModelError(f"{folder} is not a usable model; delete it: {error}") from None
        self._as_input = ctranslate2.StorageView.from_array
        self._tokenizer = Tokenizer.from_file(str(tokenizer)).compile()
        self._vocabulary: list[str] = json.loads((folder / "vocabulary.json").read_bytes())
        self._special = {token: n for n, token in enumerate(self._vocabulary) if token.startswith("<|")}

    def recognise(self, sound: Sound, language: str, hint: str) -> list[SpokenWord]:
        """Returns the words as heard with the hint, or without it where Whisper may have echoed that."""
        encoded = self._model.encode(self._as_input(log_mel(sound)[None]))
        start = [self._special[f"<|{name}|>"] for name in ("startoftranscript", language, "transcribe")]
        hinted = self._tokenizer.encode(f" {hint}.").ids if hint else []
        hinted = [token for token in hinted if token < self._special["<|endoftext|>"]][:_MOST_HINTED]
        words = self._decode(encoded, len(sound), start, hinted) if hinted else None
        return (self._decode(encoded, len(sound), start, []) or []) if words is None else words

    def _decode(
        self, encoded: object, samples: int, start: list[int], hinted: list[int]
    ) -> list[SpokenWord] | None:
        """Returns None if the hint seems to have misled it."""
        before = [self._special["<|startofprev|>"], *hinted] if hinted else []
        prompt = [*before, *start, self._special["<|notimestamps|>"]]
        # It gives at most half of `max_length`. On damaged sound it can repeat itself up to that.
        most = 8 + round(_TOKENS_PER_S * samples / RATE)
        length = min(max(2 * most, len(prompt) + most), _MOST_TOKENS)
        [result] = self._model.generate(
            encoded, [prompt], beam_size=1, max_length=length, return_no_speech_prob=True
        )
        if not (tokens := result.sequences_ids[0]):
            return []
        if hinted and (len(tokens) >= most - 1 or result.no_speech_prob > _MAY_BE_NO_SPEECH):
            return None
        [aligned] = self._model.align(encoded, start, [tokens], max(samples // _HOP, 2))
        # The alignment knows nothing of the hint, so its probabilities are those of the sound alone.
        for token, probability in zip(tokens, aligned.text_token_probs, strict=True):
            if token in hinted and probability < _UNLIKELY and self._vocabulary[token] not in ",.":
                return None
        numbers, steps = np.array(aligned.alignments).T
        starts_s = _STEP_S * steps[np.searchsorted(numbers, range(len(tokens) + 1)).clip(max=len(steps) - 1)]
        firsts = [n for n, token in enumerate(tokens) if not n or self._vocabulary[token].startswith(_SPACE)]
        return [
            SpokenWord(
                self._tokenizer.decode(tokens[first:end]).strip(),
                float(starts_s[first]),
                float(starts_s[end]),
            )
            for first, end in pairwise([*firsts, len(tokens)])
        ]


def log_mel(sound: Sound) -> NDArray[np.float32]:
    """Returns Whisper's input: 80 bands, a hundred times a second, with silence after the sound."""
    windows = sliding_window_view(np.pad(sound, _WINDOW // 2), _WINDOW)[::_HOP] * np.hanning(_WINDOW + 1)[
        :-1
    ].astype(np.float32)
    power = np.abs(np.fft.rfft(windows)) ** 2
    frames = round(min(max(_PADDED_S, len(sound) / RATE), LONGEST_S) / _STEP_S) * 2
    bands = np.zeros((_BANDS, frames), np.float32)
    bands[:, : len(power)] = (_mel_filters() @ power.T)[:, :frames]
    levels = np.log10(np.maximum(bands, 1e-10))
    return np.asarray((np.maximum(levels, levels.max() - 8) + 4) / 4, np.float32)


@cache
def _mel_filters() -> NDArray[np.float32]:
    """Returns triangles of equal area on Slaney's scale: linear up to 1 kHz, and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, _BANDS + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(_WINDOW, 1 / RATE)
    triangles = [
        np.interp(hertz, each, [0, 2 / (each[2] - each[0]), 0]) for each in sliding_window_view(edges, 3)
    ]
    return np.array(triangles, np.float32)
