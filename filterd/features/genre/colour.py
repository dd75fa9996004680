"""Colour features of the two genre papers."""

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
    """At half size, with hue running from 0 to 255."""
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
    """Equations 3 to 5 of the block-motion paper, with RGB and HSV weighing the same. From 0 to 1."""
    return cv2.norm(_weighted_histograms(a), _weighted_histograms(b), cv2.NORM_L1) / 4


def seek_and_spread(samples: Sequence[Sample]) -> list[Sample]:
    """Key frames: seek the first sample unlike the start, and spread it over those like it. Then again."""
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
    """Equation 11: each colour's least share in any sample."""
    return np.asarray(np.min([rgb_histogram(sample) for sample in samples], axis=0))


def average_histogram(samples: Sequence[Sample]) -> Image:
    """Equation 12: each colour's mean share."""
    return np.asarray(np.mean([rgb_histogram(sample) for sample in samples], axis=0))


def tone(sample: Sample) -> Image:
    """The greatest saturation, and the share of bright pixels. Saturation is noise in the dark ones."""
    _, saturation, value = cv2.split(hsv(sample))
    bright = value > _BRIGHT * 255
    return np.array([saturation[bright].max(initial=0) / 255, bright.mean()])


def colour_layout(sample: Sample) -> Image:
    """MPEG-7's colour layout: the first 4 cosine terms of Y on an 8x8 grid, then 2 each of Cb and Cr."""
    grid = cv2.resize(sample.rgb, (8, 8), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    y, cr, cb = (cv2.dct(plane)[_ZIGZAG] for plane in cv2.split(cv2.cvtColor(grid, cv2.COLOR_RGB2YCrCb)))
    return np.concatenate([y, cb[:2], cr[:2]])


def ground_hue(sample: Sample) -> Image:
    """The mean hue of the lower half, as a point in the unit disc: hue is an angle, and grey has none."""
    image = hsv(sample)
    hue, saturation, _ = cv2.split(image[len(image) // 2 :])
    angle, weight = hue * np.float32(2 * np.pi / 256), saturation / np.float32(255)
    return np.array([(weight * np.cos(angle)).mean(), (weight * np.sin(angle)).mean()])
