"""The mel spectrum, which is what Whisper is given of a sound."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from filterd.inference.whisper import RATE, Floats, Sound

_WINDOW, _HOP, _BANDS = 400, 160, 80
_TAPER = np.hanning(_WINDOW + 1)[:-1].astype(np.float32)
_RANGE, _LOUDEST = 8.0, 1.0  # in powers of ten


def log_mel(sound: Sound, columns: int) -> Floats:
    """Returns 80 bands, 100 times a second, with silence after the sound. Its loudness is evened out."""
    windows = sliding_window_view(np.pad(sound, _WINDOW // 2), _WINDOW)[::_HOP][:columns]
    bands = np.zeros((_BANDS, columns), np.float32)
    bands[:, : len(windows)] = _mel_filters() @ np.square(np.abs(np.fft.rfft(windows * _TAPER))).T
    levels = np.log10(np.maximum(bands, 1e-10))
    return np.asarray((np.maximum(levels - levels.max(), -_RANGE) + _LOUDEST + 4) / 4, np.float32)


@cache
def _mel_filters() -> Floats:
    """Returns triangles of equal area on Slaney's scale: linear up to 1 kHz, and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, _BANDS + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(_WINDOW, 1 / RATE)
    triangles = [
        np.interp(hertz, each, [0, 2 / (each[2] - each[0]), 0]) for each in sliding_window_view(edges, 3)
    ]
    return np.array(triangles, np.float32)
