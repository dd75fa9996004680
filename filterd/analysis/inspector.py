"""Runs the detectors, and finds for each interest the strongest thing that they saw."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from filterd.analysis.observations import Finding, Interest, Rank, gravest
from filterd.analysis.sampler import Frame
from filterd.analysis.score_sum import THRESHOLDS
from filterd.core.picture import Box, Image
from filterd.inference.detector import BARE_ARMPITS, Detection, Detector


class Inspector:
    """The detectors, as all streams of a process share them. Their boxes are placed in the whole picture.

    `trunk_labels` are all those that speak of a bare trunk.
    """

    def __init__(self, detectors: Sequence[Detector]) -> None:
        self.labels = {label: category for each in detectors for label, category in each.labels.items()}
        self.trunk_labels = {BARE_ARMPITS, *(label for label, category in self.labels.items() if category)}
        self._detectors = detectors

    def detect(self, frame: Frame, wanted: Collection[str]) -> list[Detection]:
        """Returns what the detectors see in the view of the whole frame."""
        detectors = _giving(wanted, self._detectors)
        hits = (hit for each in detectors for hit in each.detect(frame.view, wanted, frame.memo))
        return _placed(hits, frame.content)

    def locates(self, wanted: Collection[str]) -> bool:
        """Returns whether any of these labels can be sought in a part of a picture."""
        return any(each.locates for each in _giving(wanted, self._detectors))

    def detect_in(self, part: Box, pixels: Image, wanted: Collection[str]) -> list[Detection]:
        """Returns what the detectors that locate things see in a part of a picture."""
        detectors = (each for each in _giving(wanted, self._detectors) if each.locates)
        return _placed((hit for each in detectors for hit in each.detect(pixels, wanted, {})), part)

    def strongest(self, hits: Iterable[Detection], interest: Interest) -> Finding | None:
        """Returns the highest score among the interest's labels, under the gravest label that is flagged."""
        ranked = sorted((hit for hit in hits if hit.label in interest.labels), key=lambda hit: -hit.score)
        if failed := next((hit for hit in ranked if not math.isfinite(hit.score)), None):
            return Finding(Rank.UNJUDGED, model=failed.model)
        flags = [hit for hit in ranked if hit.score > THRESHOLDS[interest.sensitivity].flag] or ranked[:1]
        findings = [
            Finding(Rank.DETECTOR, h.label, h.score, None, h.model, self.labels[h.label]) for h in flags
        ]
        return gravest(findings) if findings else None


def _giving(labels: Collection[str], detectors: Iterable[Detector]) -> list[Detector]:
    return [each for each in detectors if any(label in each.labels for label in labels)]


def _placed(hits: Iterable[Detection], part: Box) -> list[Detection]:
    return [replace(hit, box=part.place(hit.box)) if hit.box else hit for hit in hits]
