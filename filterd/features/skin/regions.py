"""Finds skin-coloured regions.

It follows section 2.1.2 of "Obscene Video Recognition Using Fuzzy SVM and New Sets of Features".
"""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import cv2
import numpy as np

from filterd.core.picture import Image
from filterd.features.sample import Sample, once

_LEVEL = 4  # the table has one entry for this many levels of each channel
_SMALLEST_REGION = 0.002  # of the frame
_KERNEL = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, slots=True)
class SkinRegion:
    """A connected patch of skin with its holes filled. The outline runs through its outermost pixels."""

    outline: Image
    area_px: float


@cache
def _table() -> Image:
    """Returns a table with 255 for each colour whose likelihood ratio (equations 2 and 3) is above 1.

    A colour's index has its red, green and blue steps as bytes, the lowest first.
    """
    with (files("filterd_models") / "skin" / "mixtures.csv").open() as file:
        kernels = np.loadtxt(file, delimiter=",", skiprows=1, usecols=range(2, 9))
    means, variances, weights = kernels[:, :3, None], kernels[:, 3:6, None], kernels[:, 6]
    centres = np.arange(0, 256, _LEVEL) + (_LEVEL - 1) / 2
    red, green, blue = (np.exp(-((centres - means) ** 2) / (2 * variances)) / np.sqrt(variances)).swapaxes(
        0, 1
    )
    signed = weights * np.repeat([1, -1], len(weights) // 2)  # the skin mixture comes first
    is_skin = np.einsum("k,kr,kg,kb->bgr", signed, red, green, blue, optimize=True) > 0
    table = np.zeros((len(centres), 256, 256), np.uint8)
    table[:, : len(centres), : len(centres)] = 255 * is_skin
    return table.ravel()


def skin_pixels(rgb: Image) -> Image:
    """Returns a mask that is 255 where the colour is likelier to be skin than not."""
    steps = cv2.cvtColor(rgb // _LEVEL, cv2.COLOR_RGB2RGBA).view("<u4")[..., 0]
    return np.asarray(_table().take(steps & 0xFFFFFF))


@once
def skin_mask(sample: Sample) -> Image:
    """Returns `skin_pixels` without specks and cracks."""
    opened = cv2.morphologyEx(skin_pixels(sample.rgb), cv2.MORPH_OPEN, _KERNEL)
    return cv2.morphologyEx(opened, cv2.MORPH_CLOSE, _KERNEL)


@once
def skin_share(sample: Sample) -> float:
    """Returns the share of the frame that has the colour of skin."""
    mask = skin_mask(sample)
    return cv2.countNonZero(mask) / mask.size


@once
def skin_regions(sample: Sample) -> list[SkinRegion]:
    return regions_of(skin_mask(sample))


def regions_of(mask: Image) -> list[SkinRegion]:
    """Returns the regions of a mask, the largest first. Small ones are left out."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    least_px = _SMALLEST_REGION * mask.size
    regions = [SkinRegion(line, area) for line in outlines if (area := cv2.contourArea(line)) >= least_px]
    return sorted(regions, key=lambda region: -region.area_px)
