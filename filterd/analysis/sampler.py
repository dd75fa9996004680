"""Turns frames at any rate into a steady ten samples a second, and hands both to the trackers."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import cv2

from filterd.analysis.costs import StageCosts
from filterd.core.events import Event
from filterd.core.picture import Image, Picture
from filterd.features.borders import content_box, view_of
from filterd.features.sample import SAMPLES_PER_S, Sample

_SAMPLE_AREA = 160 * 90
_VIEW_EVERY_S = 1.0
_VIEW_AT_MOST_EVERY_S = 0.3
_NEW_PICTURE = 14.0  # mean difference of consecutive thumbs, in levels
_LONGEST_HOLD_S = 10.0
_SLACK_S = 0.002  # containers round timestamps to a millisecond


class Frame:
    """A picture, and what several parts of the analysis need of it."""

    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        self.position_s = picture.position_s
        self.thumb = picture.thumb()

    @cached_property
    def view(self) -> Image:
        return view_of(self.picture, content_box(self.thumb))


@dataclass(frozen=True, slots=True)
class SampledFrame:
    """One frame's thumb, and the samples that fell due with it: none, one, or in slow video several.

    Where several are due, all but the last repeat the previous sample's pixels and share its values.
    """

    position_s: float
    thumb: Image
    samples: tuple[Sample, ...]


class Tracker(Protocol):
    """Reports on stretches of a stream. All samples between two `finish` calls have one size."""

    @property
    def decided_until(self) -> float:
        """No later event starts before this position. It never goes back."""

    def step(self, moment: SampledFrame) -> list[Event]: ...

    def finish(self, end_s: float) -> list[Event]:
        """Reports on all that is open, however short. A later `step` starts afresh."""


class Sampler:
    """Samples the frames of one stream for its trackers."""

    def __init__(self, trackers: Mapping[str, Tracker], costs: StageCosts) -> None:
        self.trackers = dict(trackers)
        self.latest: Sample | None = None
        self._costs = costs
        self._thumb: Image | None = None
        self._aspect = 0.0
        self._due_s = 0.0
        self._viewed_s = -math.inf
        self._changed = False

    def step(self, frame: Frame) -> list[Event]:
        events: list[Event] = []
        reshaped = not math.isclose(frame.picture.aspect, self._aspect, rel_tol=0.05)
        if reshaped or frame.position_s - self._due_s > _LONGEST_HOLD_S:
            events += self.finish(frame.position_s)
        with self._costs.of("sample"):
            moment = SampledFrame(frame.position_s, frame.thumb, tuple(self._samples(frame)))
        for name, tracker in self.trackers.items():
            with self._costs.of(name):
                events += tracker.step(moment)
        return events

    def finish(self, end_s: float) -> list[Event]:
        if self.latest is None:
            return []
        self.latest = self._thumb = None
        return [event for tracker in self.trackers.values() for event in tracker.finish(end_s)]

    def _samples(self, frame: Frame) -> Iterator[Sample]:
        if self._thumb is not None:
            self._changed |= (
                cv2.norm(frame.thumb[0], self._thumb[0], cv2.NORM_L1) > _NEW_PICTURE * frame.thumb[0].size
            )
        self._thumb = frame.thumb
        if self.latest is None:
            self._aspect, self._due_s, self._viewed_s = frame.picture.aspect, frame.position_s, -math.inf
        while self.latest is not None and self._due_s + 1 / SAMPLES_PER_S <= frame.position_s + _SLACK_S:
            yield replace(self.latest, position_s=self._due_s, view=None)
            self._due_s += 1 / SAMPLES_PER_S
        if self._due_s <= frame.position_s + _SLACK_S:
            self._due_s += 1 / SAMPLES_PER_S
            self.latest = self._sample(frame)
            yield self.latest

    def _sample(self, frame: Frame) -> Sample:
        view = None
        wait_s = _VIEW_AT_MOST_EVERY_S if self._changed else _VIEW_EVERY_S
        if frame.position_s + _SLACK_S >= self._viewed_s + wait_s:
            view, self._viewed_s, self._changed = frame.view, frame.position_s, False
        aspect = min(max(self._aspect, 1 / 8), 8)
        width, height = (2 * round(math.sqrt(_SAMPLE_AREA * ratio) / 2) for ratio in (aspect, 1 / aspect))
        return Sample(frame.position_s, frame.picture.rgb(width, height), view)


def track(pictures: Iterable[Picture], tracker: Tracker) -> Iterator[Event]:
    """Runs one tracker over a whole clip, on the very samples that it gets when serving."""
    window = Sampler({"track": tracker}, StageCosts())
    end_s = 0.0
    for picture in pictures:
        yield from window.step(Frame(picture))
        end_s = picture.position_s + picture.duration_s
    yield from window.finish(end_s)
