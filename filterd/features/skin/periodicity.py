"""Measures how regularly the largest patch of skin repeats itself.

It follows section 2.2.3 of "Obscene Video Recognition Using Fuzzy SVM and New Sets of Features".
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from filterd.core.picture import Image
from filterd.features.sample import SAMPLES_PER_S, Sample, grey
from filterd.features.skin.regions import skin_mask, skin_regions

PERIODICITY = ("peak_hz", "peak_amplitude", "second_hz", "second_amplitude", "still_camera", "reliability")
_PATCH_SIZE = (24, 24)
_MOVED_LEVELS = 20
_MOVING_FRAMES = 0.5  # with this share of frames in motion, the camera is not still
_SMOOTHING = np.array([1, 6, 1]) / 8  # keeps three quarters of a 2.5 Hz swing
_SPECTRUM_SIZE = 80
_LEAST_AMPLITUDE = 1e-4


@dataclass(frozen=True, slots=True)
class SkinPatch:
    """The largest skin region of one sample, as a small grey picture.

    `patch` is the largest region's box, centred and of unit length, so a dot product is a correlation. The
    box follows the region, which takes the camera's pan, tilt and zoom out of it.
    """

    patch: Image | None
    camera_moved: bool

    @classmethod
    def of(cls, sample: Sample, previous: Sample | None) -> SkinPatch:
        regions = skin_regions(sample)
        if not regions:
            return cls(None, False)
        left, top, width, height = cv2.boundingRect(regions[0].outline)
        box = cv2.resize(grey(sample)[top : top + height, left : left + width], _PATCH_SIZE)
        patch = box.ravel().astype(np.float32) - np.float32(cv2.mean(box)[0])
        patch /= max(cv2.norm(patch), 1.0)
        return cls(patch, previous is not None and _camera_moved(sample, previous))


def _camera_moved(sample: Sample, previous: Sample) -> bool:
    _, moved = cv2.threshold(cv2.absdiff(grey(sample), grey(previous)), _MOVED_LEVELS, 255, cv2.THRESH_BINARY)
    elsewhere = cv2.subtract(moved, cv2.bitwise_or(skin_mask(sample), skin_mask(previous)))
    return cv2.countNonZero(elsewhere) > cv2.countNonZero(skin_mask(sample)) / 2


def periodicity(skin_patches: Sequence[SkinPatch]) -> tuple[float, ...]:
    """Returns the values of `PERIODICITY` (equations 18 and 19).

    A moving camera clears the flag and nothing else.
    """
    patches = {index: each.patch for index, each in enumerate(skin_patches) if each.patch is not None}
    if not patches:
        return (0.0,) * len(PERIODICITY)
    count, first = len(skin_patches), min(patches)
    similarity = np.array(list(patches.values())) @ patches[first]
    if len(similarity) > 1:
        similarity[0] = similarity[1:].max()  # a patch's perfect match with itself is no part of the motion
    curve = np.interp(np.arange(first, max(patches) + 1), list(patches), similarity)
    still = sum(each.camera_moved for each in skin_patches) < _MOVING_FRAMES * count
    return *_two_peaks(curve), float(still), (count - first) * len(patches) / count**2


def _two_peaks(curve: Image) -> list[float]:
    smooth = np.convolve(curve - curve.mean(), _SMOOTHING, "same")
    # NumPy's transform has given NaN for finite input on a thread that had just run an encoder.
    padded = np.pad(smooth, (0, _SPECTRUM_SIZE - len(smooth)))[None]
    parts = cv2.dft(padded, flags=cv2.DFT_COMPLEX_OUTPUT)[0, : _SPECTRUM_SIZE // 2 + 1]
    spectrum = 2 * np.hypot(*parts.T) / len(curve)
    rises = np.diff(spectrum, append=0) > 0
    peaks = 1 + np.flatnonzero(rises[:-1] & ~rises[1:] & (spectrum[1:] > _LEAST_AMPLITUDE))
    values = [0.0] * 4
    for rank, peak in enumerate(peaks[np.argsort(-spectrum[peaks])][:2]):
        values[2 * rank : 2 * rank + 2] = float(peak * SAMPLES_PER_S / _SPECTRUM_SIZE), float(spectrum[peak])
    return values
