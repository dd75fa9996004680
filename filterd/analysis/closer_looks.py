"""Closer looks, for what is too small for the detector's view of the whole picture."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from filterd.analysis.change import differing_part, is_cut
from filterd.analysis.evidence import StreamContext
from filterd.analysis.inspector import Inspector
from filterd.analysis.local_change import LocalChange
from filterd.analysis.observations import Interest
from filterd.analysis.sampler import Frame
from filterd.analysis.score_sum import THRESHOLDS
from filterd.core.picture import Box, Image, Picture
from filterd.inference.detector import Detection

SWEEP_EVERY_S = 1.5  # leaves time to confirm a find before the video from the previous sweep must go out
_SECOND_SWEEP_S = 0.5  # nothing is allowed until it lies between two sweeps
SEARCH_ZOOM = 2.0
CLOSEST_ZOOM = 4.0
_PLAIN_AREA = 320 * 180  # the pixels of the whole picture at a zoom of 1
_LEAST_GAIN = 1.45  # a zoom of less shows little more
_FOCUS_SIZE = (256, 192)  # the detector needs the body around a part, to know it
_FOCUS_LENGTH_PX = 120  # the most to which a box is magnified
_LARGEST_SMALL = 0.25  # a `_length`: the height of an inset of a ninth
_LARGEST_UNSEEN = 0.2  # of anything larger, the view of the whole has at least a hint
_MOST_FOCI = 2  # for each interest
_AREA_PER_S = 2.0  # the whole pictures' worth that changes may have searched
_AREA_SAVED = 3.0


@dataclass(frozen=True, slots=True)
class _Focus:
    """Something small that is followed from look to look, at the zoom that shows it best."""

    box: Box
    zoom: float


class CloserLooks:
    """The closer looks for one unbroken run of pictures.

    A search at `SEARCH_ZOOM` gives hints. It covers each part that changes, and in a sweep the whole picture.
    Each hint becomes a focus, which every look then magnifies for as long as something is seen there.
    `swept_s` is the position of the latest sweep, or infinite if the source has too few pixels for one.
    """

    def __init__(self, inspector: Inspector, context: StreamContext) -> None:
        self.swept_s = -math.inf
        self._inspector, self._context = inspector, context
        self._interests: Sequence[Interest] = ()
        self._wanted: set[str] = set()
        self._local_change = LocalChange()
        self._foci: list[_Focus] = []
        self._failures: list[Detection] = []
        self._swept: Image | None = None  # the thumb, as each part was at its latest sweep
        self._sweep_wanted = False
        self._sweep_after_s = SWEEP_EVERY_S
        self._allowance, self._allowance_s = _AREA_SAVED, -math.inf

    def serve(self, interests: Sequence[Interest]) -> None:
        self._interests = interests
        self._wanted = {label for interest in interests for label in interest.labels}
        self.sweep_soon()

    def sweep_soon(self) -> None:
        self._sweep_wanted = True

    def search(self, frame: Frame, abrupt: Box | None, contrast: float) -> bool:
        """Takes the next frame and the part that changed abruptly. Returns whether to look at it now."""
        if not self._inspector.locates(self._wanted):
            self.swept_s = math.inf
            return False
        with self._context.costs.of("change"):
            parts = self._parts_to_search(frame, abrupt, contrast)
        if not parts:
            return False
        self._allowance -= sum(part.area for part in parts)
        own_zoom = _own_zoom(frame.picture)
        zoom = max(min(SEARCH_ZOOM, own_zoom), 1)
        hints = [hit for part in parts for hit in self._detect(frame.picture, part, zoom, self._wanted)]
        self._failures = [hit for hit in hints if not math.isfinite(hit.score)]
        found, hints = bool(hints), self._unfocused(hints)
        self._focus_on(frame.picture, hints, faint=True)
        if own_zoom >= _LEAST_GAIN * SEARCH_ZOOM:  # some things show better with more around them
            small = [hit for hit in hints if _is_small(frame.picture, hit)]
            self._foci += [_Focus(_place(hit), zoom) for hit in self._strongest(small)]
        return found

    def take_hints(self, picture: Picture, hits: Iterable[Detection]) -> None:
        """Takes what the view of the whole showed, so that the next look magnifies what is small in it."""
        self._focus_on(picture, self._unfocused(hits))

    def look(self, frame: Frame, follow: bool) -> list[Detection]:
        """Returns the small things seen at the foci. To `follow` moves these, and drops the empty ones."""
        picture = frame.picture
        zooms: dict[Detection, float] = {}
        for focus in self._foci:
            width, height = _whole_size(picture, focus.zoom)
            part = focus.box.resized(_FOCUS_SIZE[0] / width, _FOCUS_SIZE[1] / height)
            hits = self._detect(picture, part, focus.zoom, self._wanted | self._inspector.trunk_labels)
            zooms |= {hit: focus.zoom for hit in hits if hit.box is None or _is_small(picture, hit)}
        if follow:
            self._foci = [_Focus(_place(hit), zooms[hit]) for hit in self._strongest(zooms)]
        failures, self._failures = self._failures, []
        return [*zooms, *failures]

    def _unfocused(self, hits: Iterable[Detection]) -> list[Detection]:
        return [hit for hit in hits if not any(_place(hit).overlaps(focus.box) for focus in self._foci)]

    def _focus_on(self, picture: Picture, hints: list[Detection], faint: bool = False) -> None:
        if _own_zoom(picture) >= _LEAST_GAIN:
            for hint in self._strongest([hit for hit in hints if _is_small(picture, hit)], faint):
                length_px = max(_length(picture, _place(hint)) * math.sqrt(_PLAIN_AREA), 1)
                zoom = min(CLOSEST_ZOOM, _own_zoom(picture), _FOCUS_LENGTH_PX / length_px)
                self._foci.append(_Focus(_place(hint), zoom))

    def _parts_to_search(self, frame: Frame, abrupt: Box | None, contrast: float) -> list[Box]:
        position_s = frame.position_s
        self._allowance = min(self._allowance + _AREA_PER_S * (position_s - self._allowance_s), _AREA_SAVED)
        self._allowance_s = position_s
        if is_cut(abrupt):
            self._local_change.restart()
            self._sweep_wanted, abrupt = True, None
        gradual = self._local_change.step(position_s, frame.thumb, contrast)
        if _own_zoom(frame.picture) < _LEAST_GAIN:
            self.swept_s = math.inf
        elif self._sweep_is_due(frame):
            self._sweep_after_s = SWEEP_EVERY_S if math.isfinite(self.swept_s) else _SECOND_SWEEP_S
            whole, self.swept_s, self._sweep_wanted = self._sweep_wanted, position_s, False
            return self._unswept(frame, whole)
        if self._allowance <= 0:
            return []
        return [abrupt] if abrupt else gradual

    def _unswept(self, frame: Frame, whole: bool) -> list[Box]:
        """Returns the part that a sweep must cover. What has not changed would score the same."""
        if whole or self._swept is None:
            self._swept = frame.thumb.copy()
            return [frame.content]
        part = differing_part(self._swept, frame.thumb)
        if part is None:
            return []
        for swept, now in zip(self._swept, frame.thumb, strict=True):
            part.crop(swept)[:] = part.crop(now)
        return [frame.content if part.area >= frame.content.area else part]

    def _detect(self, picture: Picture, part: Box, zoom: float, labels: set[str]) -> list[Detection]:
        self._context.closer_looks += 1
        with self._context.costs.of("closer"):
            width, height = _whole_size(picture, zoom)
            size = (max(round(side), 1) for side in (part.width * width, part.height * height))
            return self._inspector.detect_in(part, picture.part(part, *size), labels)

    def _sweep_is_due(self, frame: Frame) -> bool:
        waited_s = frame.position_s + 0.9 * frame.picture.duration_s - self.swept_s
        return not 0 <= waited_s <= self._sweep_after_s or (self._sweep_wanted and self._allowance > 0)

    def _strongest(self, hits: Iterable[Detection], faint: bool = False) -> list[Detection]:
        """Returns the few strongest hits of each interest, no two of which are in one place."""
        ranked, chosen = sorted(hits, key=lambda hit: -hit.score), []
        for interest in self._interests:
            least = 0 if faint else THRESHOLDS[interest.sensitivity].clean
            own: list[Detection] = []
            for hit in ranked:
                apart = not any(_place(hit).overlaps(_place(other)) for other in own)
                if hit.label in interest.labels and hit.score >= least and apart and len(own) < _MOST_FOCI:
                    own.append(hit)
            chosen += own
        return list(dict.fromkeys(chosen))


def credible(
    picture: Picture, closer_hits: Iterable[Detection], hits: Sequence[Detection]
) -> list[Detection]:
    """Returns the closer hits that are too small for the view of the whole, or that it hints at too."""
    return [
        each
        for each in closer_hits
        if each.box is None
        or _length(picture, each.box) <= _LARGEST_UNSEEN
        or any(each.box.overlaps(_place(hit)) for hit in hits)
    ]


def _is_small(picture: Picture, hit: Detection) -> bool:
    """Returns whether a closer look counts for this hit. The view of the whole judges what is larger."""
    return hit.box is not None and _length(picture, hit.box) <= _LARGEST_SMALL


def _length(picture: Picture, box: Box) -> float:
    """Returns a box's longer side, over the root of the picture's area."""
    root = math.sqrt(picture.aspect)
    return max(box.width * root, box.height / root)


def _place(hit: Detection) -> Box:
    return hit.box or Box()


def _own_zoom(picture: Picture) -> float:
    """Returns the zoom at which each of the source's pixels is one of the detector's."""
    return picture.height * math.sqrt(picture.aspect / _PLAIN_AREA)


def _whole_size(picture: Picture, zoom: float) -> tuple[float, float]:
    height = zoom * math.sqrt(_PLAIN_AREA / picture.aspect)
    return height * picture.aspect, height
