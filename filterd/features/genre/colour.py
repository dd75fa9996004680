"""The colour features by which genres are told.

They come from two papers. Equation numbers are those of "Enhanced Video Classification System Using a
Block-Based Motion Vector". The other is "Genre-specific modeling of visual features for efficient content
based video shot classification and retrieval".
"""

from collections.abc import Sequence

import cv2
import numpy as np

from filterd.core.picture import Image
from filterd.features.sample import Sample, once, rgb_histogram

_HSV_BINS = 20
_HSV_WEIGHTS = (0.5, 0.25, 0.25)
_NEW_KEY_FRAME = 0.25
_BRIGHT = 0.45
_ZIGZAG = ([0, 0, 1, 2], [0, 1, 0, 0])


@once
def hsv(sample: Sample) -> Image:
    """Returns the sample in HSV at half size, with hue running from 0 to 255."""
    return cv2.cvtColor(cv2.resize(sample.rgb, None, fx=0.5, fy=0.5), cv2.COLOR_RGB2HSV_FULL)


@once
def _weighted_histograms(sample: Sample) -> Image:
    image = hsv(sample)
    parts = [
        cv2.calcHist([image], [channel], None, [_HSV_BINS], [0, 256]).ravel() * (3 * weight / image.size)
        for channel, weight in enumerate(_HSV_WEIGHTS)
    ]
    return np.concatenate([rgb_histogram(sample), *parts])


def colour_distance(a: Sample, b: Sample) -> float:
    """Returns a distance from 0 to 1 (equations 3 to 5), with RGB and HSV weighing the same."""
    return cv2.norm(_weighted_histograms(a), _weighted_histograms(b), cv2.NORM_L1) / 4


def seek_and_spread(samples: Sequence[Sample]) -> list[Sample]:
    """Returns the key frames among these samples.

    It seeks the first sample unlike the start, spreads it over those like it, and begins again.
    """
    keys: list[Sample] = []
    start = samples[0]
    spreading = False
    for sample in samples:
        if colour_distance(keys[-1] if spreading else start, sample) > _NEW_KEY_FRAME:
            if spreading:
                start = sample
            else:
                keys.append(sample)
            spreading = not spreading
    return keys if spreading else [*keys, samples[-1]]


def intersection_histogram(samples: Sequence[Sample]) -> Image:
    """Returns each colour's least share in any sample (equation 11)."""
    return np.asarray(np.min([rgb_histogram(sample) for sample in samples], axis=0))


def average_histogram(samples: Sequence[Sample]) -> Image:
    """Returns each colour's mean share (equation 12)."""
    return np.asarray(np.mean([rgb_histogram(sample) for sample in samples], axis=0))


def tone(sample: Sample) -> Image:
    """Returns the greatest saturation, and the share of bright pixels.

    Saturation is noise in the dark ones.
    """
    _, saturation, value = cv2.split(hsv(sample))
    bright = value > _BRIGHT * 255
    return np.array([saturation[bright].max(initial=0) / 255, bright.mean()])


def colour_layout(sample: Sample) -> Image:
    """Returns MPEG-7's colour layout.

    That is the first 4 cosine terms of Y on an 8x8 grid, then 2 each of Cb and Cr.
    """
    grid = cv2.resize(sample.rgb, (8, 8), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    y, cr, cb = (cv2.dct(plane)[_ZIGZAG] for plane in cv2.split(cv2.cvtColor(grid, cv2.COLOR_RGB2YCrCb)))
    return np.concatenate([y, cb[:2], cr[:2]])


def ground_hue(sample: Sample) -> Image:
    """Returns the mean hue of the lower half.

    It is a point in the unit disc, since hue is an angle and grey has none.
    """
    image = hsv(sample)
    hue, saturation, _ = cv2.split(image[len(image) // 2 :])
    angle, weight = hue * np.float32(2 * np.pi / 256), saturation / np.float32(255)
    return np.array([(weight * np.cos(angle)).mean(), (weight * np.sin(angle)).mean()])
