"""Cuts a stream into shots, and long shots into stretches short enough to act on."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from filterd.analysis.sampler import Frame
from filterd.analysis.shots import Boundary, ShotFinder
from filterd.core.events import Shot
from filterd.features.sample import Sample

DELAY_S = 4.6  # an episode, or a stretch with the look-ahead that finds its cut
STRETCH_S = 3.6  # two of them, and the shot finder's look-ahead, fit in 8 s
_INSTANT_S = 0.002
_RECENT_BOUNDARIES = 20
_SAMPLES_WORTH_A_VIEW = 3
_BLACK = 8


@dataclass(frozen=True, slots=True)
class StretchSamples:
    """The samples of one stretch. One of them has a view; with none, it is too brief or black to classify."""

    start_s: float
    end_s: float
    begins_shot: bool
    samples: tuple[Sample, ...]
    boundary_ages_s: tuple[float, ...]


class StretchTracker[T]:
    """Reports each shot as it ends, and what `classify` makes of each stretch. Both tile the stream."""

    def __init__(self, classify: Callable[[StretchSamples], list[T]]) -> None:
        self._classify = classify
        self._open_since_s = self._shot_since_s = -math.inf
        self._transition: Literal["start", "cut", "gradual"] = "start"
        self._finder: ShotFinder | None = None
        self._samples: deque[Sample] = deque()
        self._boundaries_s: deque[float] = deque(maxlen=_RECENT_BOUNDARIES)

    @property
    def decided_until(self) -> float:
        """Where the open stretch began. The shot that it belongs to may have begun earlier."""
        return self._open_since_s

    def step(self, frame: Frame) -> list[T | Shot]:
        events = self.finish(frame.position_s) if frame.starts_afresh else []
        if self._finder is None:
            self._finder, self._transition = ShotFinder(), "start"
            self._open_since_s = self._shot_since_s = max(frame.position_s, self._open_since_s)
        self._samples.extend(frame.samples)
        events += self._at(self._finder.step(frame.position_s, frame.thumb))
        return events + self._whole_stretches(self._finder.settled_until)

    def finish(self, end_s: float) -> list[T | Shot]:
        if self._finder is None:
            return []
        events = self._at(self._finder.finish()) + self._end_shot(end_s)
        self._finder = None
        self._samples.clear()
        return events

    def _at(self, boundaries: list[Boundary]) -> list[T | Shot]:
        events: list[T | Shot] = []
        for boundary in boundaries:
            self._boundaries_s.append(boundary.position_s)
            events += self._end_shot(boundary.position_s)
            self._transition = boundary.transition
        return events

    def _whole_stretches(self, until_s: float) -> list[T | Shot]:
        events: list[T | Shot] = []
        while self._open_since_s + STRETCH_S < until_s - _INSTANT_S:
            events += self._close(self._open_since_s + STRETCH_S)
        return events

    def _end_shot(self, end_s: float) -> list[T | Shot]:
        if end_s <= self._open_since_s:
            return []
        events = [
            *self._whole_stretches(end_s),
            *self._close(end_s),
            Shot(self._shot_since_s, end_s, self._transition),
        ]
        self._shot_since_s = end_s
        return events

    def _close(self, end_s: float) -> list[T]:
        start_s, self._open_since_s = self._open_since_s, end_s
        begins_shot = start_s == self._shot_since_s
        samples = []
        while self._samples and self._samples[0].position_s < end_s:
            samples.append(self._samples.popleft())
        if all(sample.rgb.max() <= _BLACK for sample in samples):
            samples = []
        elif all(sample.view is None for sample in samples):
            if begins_shot and len(samples) >= _SAMPLES_WORTH_A_VIEW:
                samples[-1] = replace(samples[-1], view=samples[-1].rgb, shared={})
            else:
                samples = []
        ages_s = tuple(end_s - position_s for position_s in self._boundaries_s if position_s <= end_s)
        return self._classify(StretchSamples(start_s, end_s, begins_shot, tuple(samples), ages_s))
