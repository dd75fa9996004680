"""Piper's voices, which say a sentence and tell where its parts lie."""

from functools import cache
from typing import Any

import numpy as np
from scipy.signal import resample_poly

from filterd.inference import hub
from filterd.inference.whisper import RATE, Sound


@cache
def _voice(name: str) -> Any:
    import onnxruntime
    from piper_tts import PiperVoice

    onnxruntime.set_seed(0)  # of the noise that each sentence is made from
    path = f"en/{name.replace('-', '/')}/{name}.onnx"
    files = (hub.fetch(hub.HubFile("rhasspy/piper-voices", each), None) for each in (path, f"{path}.json"))
    return PiperVoice.load(*files, include_alignments=True)


def said_in_parts(parts: tuple[str, ...], name: str) -> list[Sound]:
    """Returns the sound of each part of one sentence. A voice's name is such as `en_US-john-medium`."""
    voice = _voice(name)
    spelled = [[" ", *voice.phonemize(part)[0]] for part in parts]
    numbers = voice.phonemes_to_ids([phoneme for part in spelled for phoneme in part][1:])
    sound, samples = voice.phoneme_ids_to_audio(numbers, include_alignments=True)
    # Each phoneme has two numbers, and the mark of the start stands in for the first space.
    ends = np.cumsum(samples)[2 * np.cumsum([len(part) for part in spelled[:-1]]) - 1]
    rate = voice.config.sample_rate
    return np.split(resample_poly(sound, RATE, rate).astype(np.float32), ends * RATE // rate)
