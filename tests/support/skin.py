"""Drawn shapes in the colour of skin, whose measures are known."""

import math

import cv2
import numpy as np

from filterd.features.sample import Sample

SKIN = (210, 150, 120)
WIDTH, HEIGHT = 160, 90


def backdrop():
    return np.full((HEIGHT, WIDTH, 3), (40, 90, 160), np.uint8)


def discs(*circles):
    """Each circle is x, y and a radius."""
    image = backdrop()
    for x, y, radius in circles:
        cv2.circle(image, (round(x), round(y)), radius, SKIN, -1)
    return image


def swinging(index, hertz, x=80):
    """Frame `index`, at ten a second, of a disc of skin on which a shadow swings to one side and back."""
    image = discs((x, 45, 30))
    shift = 5 * (1 - math.cos(2 * math.pi * hertz * index / 10))
    return cv2.circle(image, (round(x - 5 + shift), 45), 12, (170, 115, 90), -1)


def samples(images):
    return [Sample(index / 10, image) for index, image in enumerate(images)]


def texture(seed, tint=(1, 1, 1), width=WIDTH):
    noise = np.random.default_rng(seed).integers(0, 256, (HEIGHT // 3, width // 3), np.uint8)
    return (cv2.resize(noise, (width, HEIGHT))[..., None] * tint).astype(np.uint8)
