"""Cuts a stream into episodes of four seconds, and has each judged."""

from collections import deque
from typing import Protocol

from filterd.analysis.key_frames import KeyFrameFinder
from filterd.analysis.sampler import SampledFrame
from filterd.classify.episode_model import UNRECOGNISED
from filterd.core.events import Episode, Event
from filterd.features.sample import SAMPLES_PER_S, Sample
from filterd.features.skin.appearance import Appearance
from filterd.features.skin.episode import EPISODE_SAMPLES, EpisodeFeatures, EpisodeSample
from filterd.features.skin.periodicity import SkinPatch
from filterd.features.skin.structure import structure
from filterd.features.skin.volume import VolumeSlice

_LEAST_SPACING = SAMPLES_PER_S  # between starts, so at most four episodes are open
_LEAST_JUDGED = 2 * SAMPLES_PER_S  # a shorter remainder is judged together with what came before it


class EpisodeClassifier(Protocol):
    def judge(self, features: EpisodeFeatures) -> tuple[str, float]:
        """An episode's result and score."""


class EpisodeTracker:
    """An episode starts at each key frame, and whenever none is open. So they may overlap, and leave no gap.

    Without `appearance` the model judges by skin alone, which is much cheaper and much weaker.
    """

    def __init__(self, model: EpisodeClassifier | None, appearance: Appearance | None = None) -> None:
        self.decided_until = 0.0
        self._model = model
        self._appearance = appearance
        self._restart()

    def _restart(self) -> None:
        self._key_frames = KeyFrameFinder()
        self._previous: Sample | None = None
        self._steps: deque[EpisodeSample] = deque(maxlen=EPISODE_SAMPLES)
        self._open: list[int] = []  # how many samples each has, the oldest first

    def step(self, moment: SampledFrame) -> list[Event]:
        events: list[Event] = []
        for sample in moment.samples:
            if self._open and self._open[0] == EPISODE_SAMPLES:
                events.append(self._close(self._open.pop(0), sample.position_s))
            after_key = self._key_frames.previous_is_key(sample)
            if not self._open:
                self._open.append(int(after_key))
            elif after_key and self._open[-1] > _LEAST_SPACING:
                self._open.append(1)
            self._open = [count + 1 for count in self._open]
            self._steps.append(self._measure(sample))
            self._previous = sample
            self.decided_until = self._steps[-self._open[0]].position_s
        return events

    def finish(self, end_s: float) -> list[Event]:
        events: list[Event] = [self._close(count, end_s) for count in self._open]
        self.decided_until = max(self.decided_until, end_s)
        self._restart()
        return events

    def _measure(self, sample: Sample) -> EpisodeSample:
        last = self._steps[-1] if self._steps else None
        seen = self._appearance.describe(sample) if self._appearance else None
        return EpisodeSample(
            sample.position_s,
            structure(sample),
            VolumeSlice.of(sample, last.layer if last else None),
            SkinPatch.of(sample, self._previous),
            last.appearance if last and seen is None else seen,
        )

    def _close(self, count: int, end_s: float) -> Episode:
        features = EpisodeFeatures.of(list(self._steps)[-max(count, _LEAST_JUDGED) :])
        result, score = self._model.judge(features) if self._model else (UNRECOGNISED, 0.0)
        return Episode(self._steps[-count].position_s, end_s, result, score, features.main_values())
