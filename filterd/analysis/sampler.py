"""Takes a steady ten samples a second from frames that come at any rate."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Protocol

import cv2

from filterd.core.picture import Box, Image, Memo, Picture
from filterd.features.borders import content_box, view_of
from filterd.features.sample import SAMPLES_PER_S, Sample

_SAMPLE_AREA = 160 * 90
_VIEW_EVERY_S = 1.0
_VIEW_AT_MOST_EVERY_S = 0.3
_NEW_PICTURE = 14.0  # mean difference of consecutive thumbs, in levels
_LONGEST_HOLD_S = 10.0
_SLACK_S = 0.002  # containers round timestamps to a millisecond


class Frame:
    """A picture, and all that several parts of the analysis need of it.

    A `Sampler` fills in `samples`, those that fell due with it: none, one, or in slow video several, of which
    all but the last repeat the previous sample's pixels. `latest_sample` may be an earlier frame's. A frame
    `starts_afresh` if its samples do not go on from those before, as after a change of shape. Networks keep
    their results for the view in `memo`.
    """

    latest_sample: Sample

    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        self.position_s = picture.position_s
        self.thumb = picture.thumb()
        self.samples: tuple[Sample, ...] = ()
        self.starts_afresh = False
        self.memo: Memo = {}

    @cached_property
    def content(self) -> Box:
        """The part of the picture that lies within any black borders."""
        return content_box(self.thumb)

    @cached_property
    def view(self) -> Image:
        """The picture at the detector's size, without black borders."""
        return view_of(self.picture, self.content)


class Tracker[T](Protocol):
    """Anything that reports on stretches of a stream from its sampled frames."""

    def step(self, frame: Frame) -> Sequence[T]: ...

    def finish(self, end_s: float) -> Sequence[T]:
        """Reports on all that is open, however short. A later `step` starts afresh."""


class Sampler:
    """Samples one unbroken run of frames."""

    def __init__(self) -> None:
        self._latest: Sample | None = None
        self._thumb: Image | None = None
        self._aspect = 0.0
        self._due_s = 0.0
        self._viewed_s = -math.inf
        self._changed = False

    def sample(self, frame: Frame) -> Frame:
        """Gives the next frame its samples, and returns it."""
        reshaped = not math.isclose(frame.picture.aspect, self._aspect, rel_tol=0.05)
        if reshaped or frame.position_s - self._due_s > _LONGEST_HOLD_S:
            frame.starts_afresh, self._latest, self._thumb = True, None, None
        frame.samples = tuple(self._samples(frame))
        assert self._latest
        frame.latest_sample = self._latest
        return frame

    def _samples(self, frame: Frame) -> Iterator[Sample]:
        if self._thumb is not None:
            self._changed |= (
                cv2.norm(frame.thumb[0], self._thumb[0], cv2.NORM_L1) > _NEW_PICTURE * frame.thumb[0].size
            )
        self._thumb = frame.thumb
        if self._latest is None:
            self._aspect, self._due_s, self._viewed_s = frame.picture.aspect, frame.position_s, -math.inf
        while self._latest is not None and self._due_s + 1 / SAMPLES_PER_S <= frame.position_s + _SLACK_S:
            yield replace(self._latest, position_s=self._due_s, view=None)
            self._due_s += 1 / SAMPLES_PER_S
        if self._due_s <= frame.position_s + _SLACK_S:
            self._due_s += 1 / SAMPLES_PER_S
            self._latest = self._new_sample(frame)
            yield self._latest

    def _new_sample(self, frame: Frame) -> Sample:
        view = None
        wait_s = _VIEW_AT_MOST_EVERY_S if self._changed else _VIEW_EVERY_S
        if frame.position_s + _SLACK_S >= self._viewed_s + wait_s:
            view, self._viewed_s, self._changed = frame.view, frame.position_s, False
        aspect = min(max(self._aspect, 1 / 8), 8)
        width, height = (2 * round(math.sqrt(_SAMPLE_AREA * ratio) / 2) for ratio in (aspect, 1 / aspect))
        return Sample(frame.position_s, frame.picture.rgb(width, height), view)


def track[T](pictures: Iterable[Picture], tracker: Tracker[T]) -> Iterator[T]:
    """Runs one tracker over a whole clip, on the very samples that it gets when serving."""
    sampler, end_s = Sampler(), 0.0
    for picture in pictures:
        yield from tracker.step(sampler.sample(Frame(picture)))
        end_s = picture.position_s + picture.duration_s
    yield from tracker.finish(end_s)
