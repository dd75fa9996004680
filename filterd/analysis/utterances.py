"""Cuts sound into utterances at its pauses, and leaves out what cannot hold speech.

Only silence and steady noise are left out. A trained detector of speech would also skip singing and shouts.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from filterd.inference.whisper import RATE, Sound

LONGEST_S = 4.0
_FRAME_S = 0.02
_FRAME = round(_FRAME_S * RATE)
_BATCH = 10  # frames that are measured together; all the lengths below are in frames too
_LONGEST = round(LONGEST_S / _FRAME_S)
_LONG_ENOUGH = 125
_PAUSE, _LONG_PAUSE = 12, 50
_LEAD = 12
_CUT_WITHIN, _CUT_BEFORE, _QUIET = 75, 15, 5
_FLOOR_FRAMES = 100
_SILENT_DB = -65.0
_ABOVE_FLOOR_DB = 4.0
_SPEECH_BINS = slice(3, 80)  # 150 to 4,000 Hz
_TAPER = np.hanning(_FRAME).astype(np.float32)


@dataclass(frozen=True, slots=True, eq=False)
class Utterance:
    """Sound from `start_s` on. Words that begin after `cut_s` are left to the next utterance."""

    start_s: float
    cut_s: float
    sound: Sound

    @property
    def end_s(self) -> float:
        return self.start_s + len(self.sound) / RATE


class UtteranceCutter:
    """Takes one unbroken run of sound. All before `start_s` has been handed over or left out."""

    def __init__(self, start_s: float) -> None:
        self.start_s = self.end_s = start_s
        self._frames = np.empty((0, _FRAME), np.float32)
        self._levels_db = np.empty(0)
        self._active = np.empty(0, bool)
        self._unmeasured: list[Sound] = []
        self._unmeasured_samples = 0
        self._recent_db: deque[float] = deque(maxlen=_FLOOR_FRAMES)

    def add(self, sound: Sound) -> Iterator[Utterance]:
        self.end_s += len(sound) / RATE
        self._unmeasured.append(sound)
        self._unmeasured_samples += len(sound)
        if self._unmeasured_samples >= _BATCH * _FRAME:
            joined = np.concatenate(self._unmeasured)
            whole = len(joined) - len(joined) % (_BATCH * _FRAME)
            self._unmeasured, self._unmeasured_samples = [joined[whole:]], len(joined) - whole
            for batch in joined[:whole].reshape(-1, _BATCH, _FRAME):
                self._measure(batch)
                yield from self._cut()

    def finish(self) -> Iterator[Utterance]:
        rest = np.concatenate(
            [*self._unmeasured, np.zeros(_FRAME - self._unmeasured_samples % _FRAME, np.float32)]
        )
        self._measure(rest.reshape(-1, _FRAME))
        if self._active.any():
            yield self._utterance(len(self._frames))
        self._drop(len(self._frames))

    def _measure(self, frames: Sound) -> None:
        frames = np.nan_to_num(frames, posinf=0, neginf=0).clip(-1, 1)
        power = np.square(np.abs(np.fft.rfft(frames * _TAPER)[:, _SPEECH_BINS])).sum(axis=1)
        levels_db = 10 * np.log10(power * (16 / 3 / _FRAME**2) + 1e-12)
        self._recent_db += levels_db.tolist()
        # The floor is not known until there has been time for a pause.
        known = len(self._recent_db) == _FLOOR_FRAMES
        floor_db = sorted(self._recent_db)[_FLOOR_FRAMES // 10] if known else -np.inf
        active = levels_db > max(floor_db + _ABOVE_FLOOR_DB, _SILENT_DB)
        self._frames = np.concatenate([self._frames, frames])
        self._levels_db, self._active = np.append(self._levels_db, levels_db), np.append(self._active, active)

    def _cut(self) -> Iterator[Utterance]:
        count, active = len(self._frames), np.flatnonzero(self._active)
        if not len(active):
            return self._drop(count - _LEAD)
        pause = count - 1 - int(active[-1])
        if pause >= (_PAUSE if count >= _LONG_ENOUGH else _LONG_PAUSE):
            yield self._utterance(count)
            self._drop(count - _LEAD)
        elif count + _BATCH > _LONGEST:
            late_db = self._levels_db[-_CUT_WITHIN:-_CUT_BEFORE]
            cut = (
                count
                - _CUT_WITHIN
                + int(sliding_window_view(late_db, _QUIET).mean(axis=1).argmin())
                + _QUIET // 2
            )
            yield self._utterance(cut + _QUIET)
            self._drop(cut - _LEAD)

    def _utterance(self, cut: int) -> Utterance:
        return Utterance(self.start_s, self.start_s + cut * _FRAME_S, self._frames.ravel())

    def _drop(self, count: int) -> None:
        if count > 0:
            self.start_s += count * _FRAME_S
            self._frames, self._active = self._frames[count:], self._active[count:]
            self._levels_db = self._levels_db[count:]
