"""Measures the shape of the skin in one frame.

It follows section 2.2.1 of "Obscene Video Recognition Using Fuzzy SVM and New Sets of Features". Areas are
shares of the frame's area, and lengths are in units of its square root.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from filterd.features.sample import Sample, once
from filterd.features.skin.regions import SkinRegion, skin_mask, skin_regions

STRUCTURE = ("area", "hydraulic_factor", "solidity", "compactness", "axis_ratio", "diameter")


@dataclass(frozen=True, slots=True)
class RegionShape:
    """The measurements of one skin region's shape."""

    area: float
    perimeter: float
    hull_area: float
    axis_ratio: float

    @classmethod
    def of(cls, region: SkinRegion, frame_px: int) -> RegionShape:
        moments = cv2.moments(region.outline)
        spread = moments["mu20"] + moments["mu02"]
        stretch = math.hypot(moments["mu20"] - moments["mu02"], 2 * moments["mu11"])
        return cls(
            region.area_px / frame_px,
            cv2.arcLength(region.outline, True) / math.sqrt(frame_px),
            cv2.contourArea(cv2.convexHull(region.outline)) / frame_px,
            math.sqrt(max(spread - stretch, 0) / (spread + stretch)),
        )

    def shape(self, box_area: float) -> tuple[float, float, float, float]:
        """Returns the hydraulic factor, solidity, compactness within a box, and minor over major axis."""
        return self.area / self.perimeter, self.area / self.hull_area, self.area / box_area, self.axis_ratio


@once
def structure(sample: Sample) -> tuple[float, ...]:
    """Returns the values of `STRUCTURE`.

    The diameter and the box are of all regions, the rest of the largest.
    """
    regions = skin_regions(sample)
    if not regions:
        return (0.0,) * len(STRUCTURE)
    frame_px = skin_mask(sample).size
    largest = RegionShape.of(regions[0], frame_px)
    total = sum(region.area_px for region in regions) / frame_px
    return largest.area, *largest.shape(box_px(regions) / frame_px), diameter(total)


def box_px(regions: list[SkinRegion]) -> int:
    """Returns the area of the upright box around these regions' outlines."""
    _, _, width, height = cv2.boundingRect(np.concatenate([region.outline for region in regions]))
    return (width - 1) * (height - 1)


def diameter(area: float) -> float:
    return 2 * math.sqrt(area / math.pi)
