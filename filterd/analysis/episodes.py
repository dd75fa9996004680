"""Episodes as evidence: a stream is cut into pieces of four seconds, and the episode model reads each."""

import math
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Protocol

from filterd.analysis.evidence import Evidence, EvidenceKind, Output, StreamContext
from filterd.analysis.key_frames import KeyFrameFinder
from filterd.analysis.observations import Finding, Interest, Observation, Rank
from filterd.analysis.sampler import Frame
from filterd.analysis.stretches import DELAY_S
from filterd.classify.episode_model import NORMAL, UNRECOGNISED, EpisodeModel
from filterd.core.events import Episode, Event
from filterd.features.sample import SAMPLES_PER_S, Sample
from filterd.features.skin.appearance import Appearance
from filterd.features.skin.episode import EPISODE_SAMPLES, EpisodeFeatures, EpisodeSample
from filterd.features.skin.periodicity import SkinPatch
from filterd.features.skin.structure import structure
from filterd.features.skin.volume import VolumeSlice

_LEAST_SPACING = SAMPLES_PER_S  # between starts, so at most four episodes are open
_LEAST_JUDGED = 2 * SAMPLES_PER_S  # a shorter remainder is judged together with what came before it
_ALERT_AFTER_S = 4.0


class EpisodeClassifier(Protocol):
    """The part of an episode model that the tracker needs."""

    def judge(self, features: EpisodeFeatures) -> tuple[str, float]:
        """Returns an episode's result and score."""


class EpisodeTracker:
    """Cuts one stream into episodes, and reports each with the model's result.

    An episode starts at each key frame, and whenever none is open. So they may overlap, and leave no gap.
    Without `appearance` the model judges by skin alone, which is much cheaper and much weaker.
    """

    def __init__(self, model: EpisodeClassifier | None, appearance: Appearance | None = None) -> None:
        self.decided_until = 0.0
        self._model = model
        self.appearance = appearance
        self._restart()

    def _restart(self) -> None:
        self._key_frames = KeyFrameFinder()
        self._previous: Sample | None = None
        self._steps: deque[EpisodeSample] = deque(maxlen=EPISODE_SAMPLES)
        self._open: list[int] = []  # how many samples each has, the oldest first

    def step(self, frame: Frame) -> list[Event]:
        events = self.finish(frame.position_s) if frame.starts_afresh else []
        for sample in frame.samples:
            if self._open and self._open[0] == EPISODE_SAMPLES:
                events.append(self._close(self._open.pop(0), sample.position_s))
            after_key = self._key_frames.previous_is_key(sample)
            if not self._open:
                self._open.append(int(after_key))
            elif after_key and self._open[-1] > _LEAST_SPACING:
                self._open.append(1)
            self._open = [count + 1 for count in self._open]
            self._steps.append(self._measure(sample, frame))
            self._previous = sample
            self.decided_until = self._steps[-self._open[0]].position_s
        return events

    def finish(self, end_s: float) -> list[Event]:
        """Reports on every open episode, however short. A later `step` starts afresh."""
        events: list[Event] = [self._close(count, end_s) for count in self._open]
        self.decided_until = max(self.decided_until, end_s)
        self._restart()
        return events

    def _measure(self, sample: Sample, frame: Frame) -> EpisodeSample:
        last = self._steps[-1] if self._steps else None
        seen = self.appearance.describe(sample, frame.memo) if self.appearance else None
        return EpisodeSample(
            sample.position_s,
            structure(sample),
            VolumeSlice.of(sample, last.volume_slice if last else None),
            SkinPatch.of(sample, self._previous),
            last.appearance if last and self.appearance and seen is None else seen,
        )

    def _close(self, count: int, end_s: float) -> Episode:
        features = EpisodeFeatures.of(list(self._steps)[-max(count, _LEAST_JUDGED) :])
        result, score = self._model.judge(features) if self._model else (UNRECOGNISED, 0.0)
        return Episode(self._steps[-count].position_s, end_s, result, score, features.main_values())


class EpisodeEvidence(Evidence):
    """Observes the episodes of the model's category. Any episode that is not normal asks for more looks.

    Appearance is costly, so it is described only while somebody is interested.
    """

    def __init__(
        self, model: EpisodeModel, appearance: Callable[[], Appearance | None], context: StreamContext
    ) -> None:
        self._model, self._appearance, self._context = model, appearance, context
        self._tracker = EpisodeTracker(model)

    def step(self, frame: Frame) -> list[Output]:
        self._tracker.appearance = self._appearance() if self.interests else None
        with self._context.costs.of("episodes"):
            return self._with_observations(self._tracker.step(frame))

    def finish(self, end_s: float) -> list[Output]:
        return self._with_observations(self._tracker.finish(end_s))

    def decided_until(self, interest: Interest) -> float:
        return self._tracker.decided_until

    def _with_observations(self, events: list[Event]) -> list[Output]:
        outputs: list[Output] = [*events]
        for episode in events:
            if isinstance(episode, Episode) and episode.result != NORMAL:
                self._context.alert_until_s = episode.end + _ALERT_AFTER_S
                if finding := self._finding(episode):
                    outputs += (Observation(i, finding, episode.start, episode.end) for i in self.interests)
        return outputs

    def _finding(self, episode: Episode) -> Finding | None:
        model = self._model
        if math.isnan(episode.score):
            return Finding(Rank.UNJUDGED, model=model.name)
        if episode.result != model.category:
            return None
        if self.interests and model.category in self._context.pardons.lifted_over(episode.start, episode.end):
            return None
        return Finding(Rank.EPISODE, None, episode.score, model.threshold, model.name, model.category)


def episode_kind(
    model: EpisodeModel, appearance: Callable[[], Appearance | None], require: Callable[[str], object]
) -> EvidenceKind:
    """Returns the kind of evidence whose only label is the model's category."""
    new_evidence = partial(EpisodeEvidence, model, appearance)
    return EvidenceKind("episodes", {model.category: model.category}, DELAY_S, new_evidence, require)
