"""Generated shots: textured scenes, and figures that cross them."""

from functools import cache

import cv2
import numpy as np

from filterd.features.sample import Sample


@cache
def scene(seed, width=160, height=90):
    """Soft patches of colour, unlike those of any other seed."""
    patches = np.random.default_rng(seed).integers(0, 256, (5, 8, 3), np.uint8)
    return cv2.resize(patches, (width, height), interpolation=cv2.INTER_CUBIC)


def pan(seed, count, speed=1):
    return [np.roll(scene(seed), index * speed, axis=1) for index in range(count)]


def crossing(kind, seed, speed, count=24, height=24, drift=0.0):
    """Ten frames a second of a dark figure before a still, pale scene. Speeds are in its heights a second."""
    ground = scene(seed) // 4 + 170
    for index in range(count):
        frame = ground.copy()
        x, y = (round(start + pace * height * index / 10) for start, pace in ((14, speed), (34, drift)))
        if kind == "bike":
            for wheel in (x - 10, x + 10):
                cv2.circle(frame, (wheel, y + height - 7), 7, (20, 20, 20), -1)
            cv2.line(frame, (x - 10, y + height - 7), (x, y + 2), (20, 20, 20), 4)
            cv2.line(frame, (x + 10, y + height - 7), (x, y + 2), (20, 20, 20), 4)
        elif kind == "car":
            cv2.ellipse(frame, (x, y + height // 2), (14, height // 3), 0, 0, 360, (20, 20, 20), -1)
        else:
            half = height // 6
            cv2.rectangle(frame, (x - half, y), (x + half, y + height - 1), (20, 20, 20), -1)
        yield frame


def samples(frames):
    return [Sample(index / 10, np.ascontiguousarray(frame)) for index, frame in enumerate(frames)]


def flat(colour):
    return np.full((90, 160, 3), colour, np.uint8)
