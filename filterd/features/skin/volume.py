"""Measures the volume that one patch of skin sweeps through an episode.

It follows section 2.2.2 of "Obscene Video Recognition Using Fuzzy SVM and New Sets of Features". Areas and
lengths are relative to the frame, and depth is a share of the episode's length.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from filterd.core.picture import Image
from filterd.features.sample import Sample
from filterd.features.skin.regions import SkinRegion, regions_of, skin_mask, skin_regions
from filterd.features.skin.structure import RegionShape, box_px, diameter

VOLUME = (
    "volume",
    "volume_solidity",
    "volume_hydraulic_factor",
    "volume_diameter",
    "volume_compactness",
    "mean_diameter",
    "map_hydraulic_factor",
    "map_solidity",
    "map_compactness",
    "map_axis_ratio",
    "map_diameter",
)
_REGIONS = 3


@dataclass(frozen=True, slots=True)
class VolumeSlice:
    """One frame's largest skin regions, which make a level of the paper's relation tree.

    `labels` holds n + 1 inside region n. `overlaps[n][m]` counts its pixels in the previous slice's region m.
    """

    regions: list[SkinRegion]
    labels: Image
    overlaps: list[list[float]]

    @classmethod
    def of(cls, sample: Sample, previous: VolumeSlice | None) -> VolumeSlice:
        regions = skin_regions(sample)[:_REGIONS]
        labels = np.zeros_like(skin_mask(sample))
        for index, region in enumerate(regions):
            cv2.fillPoly(labels, [region.outline], index + 1)
        if not (regions and previous and previous.regions):
            return cls(regions, labels, [[] for _ in regions])
        pairs = cv2.calcHist([labels, previous.labels], [0, 1], None, [_REGIONS] * 2, [1, _REGIONS + 1] * 2)
        return cls(regions, labels, pairs[: len(regions), : len(previous.regions)].tolist())


def optimal_path(slices: Sequence[VolumeSlice]) -> list[SkinRegion]:
    """Returns the longest chain of overlapping regions, and among the longest the one that overlaps most."""
    best: tuple[int, float, list[SkinRegion]] = (0, 0.0, [])
    ends: list[tuple[int, float, list[SkinRegion]]] = []
    for level in slices:
        previous, ends = ends, []
        for region, overlaps in zip(level.regions, level.overlaps, strict=True):
            chain: tuple[int, float, list[SkinRegion]] = (0, 0.0, [])
            for (length, weight, path), overlap in zip(previous, overlaps, strict=False):
                if overlap and (length, weight + overlap) > chain[:2]:
                    chain = length, weight + overlap, path
            ends.append((chain[0] + 1, chain[1], [*chain[2], region]))
            if ends[-1][:2] > best[:2]:
                best = ends[-1]
    return best[2]


def volume(slices: Sequence[VolumeSlice]) -> tuple[float, ...]:
    """Returns the values of `VOLUME` (equations 15 to 17)."""
    path = optimal_path(slices)
    if not path:
        return (0.0,) * len(VOLUME)
    path_map = np.zeros_like(slices[0].labels)
    for region in path:
        cv2.fillPoly(path_map, [region.outline], 1)
    shapes = [RegionShape.of(region, path_map.size) for region in path]
    area = sum(shape.area for shape in shapes)
    box = box_px(path) / path_map.size
    swept = RegionShape.of(regions_of(path_map)[0], path_map.size)
    return (
        area / len(slices),
        area / sum(shape.hull_area for shape in shapes),
        area / sum(shape.perimeter for shape in shapes),
        math.cbrt(6 * area / len(slices) / math.pi),
        area / (box * len(path)),
        sum(diameter(shape.area) for shape in shapes) / len(path),
        *swept.shape(box),
        diameter(swept.area),
    )
