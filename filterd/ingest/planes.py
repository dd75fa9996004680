"""Small pictures straight from a decoder's Y, Cb and Cr planes, for a fraction of what its scaler costs."""

from typing import NamedTuple, Self

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane

from filterd.core.picture import Image

_8_BIT = {"yuv420p", "yuv422p", "yuv444p", "nv12"}
_FULL_RANGE = 2
_BT709 = np.array([[1, 0, 1.5748], [1, -0.1873, -0.4681], [1, 1.8556, 0]]) * 255 / [219, 224, 224]
_TO_RGB = np.column_stack([_BT709, -_BT709 @ [16, 128, 128]]).astype(np.float32)


class YuvPlanes(NamedTuple):
    """A frame's Y, Cb and Cr planes, as views of its memory. NV12's colours are parted, and so copied."""

    luma: Image
    blue: Image
    red: Image

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self | None:
        """Returns a frame's planes, or None unless it has three of 8 bits in video range."""
        if frame.format.name not in _8_BIT or frame.color_range == _FULL_RANGE:
            return None
        luma, *colours = frame.planes
        if len(colours) == 2:
            return cls(_view(luma), *map(_view, colours))
        return cls(_view(luma), *cv2.split(_view(colours[0], 2)))

    def thumb(self, width: int, height: int) -> Image:
        """Returns the three planes at this size.

        Averaging a sparse grid of pixels is steady enough, and reads only a tenth of the frame.
        """
        thumb = np.empty((3, height, width), np.uint8)
        grid = cv2.resize(self.luma, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
        cv2.resize(grid, (width, height), thumb[0], interpolation=cv2.INTER_AREA)
        cv2.resize(self.blue, (width, height), thumb[1], interpolation=cv2.INTER_NEAREST)
        cv2.resize(self.red, (width, height), thumb[2], interpolation=cv2.INTER_NEAREST)
        return thumb

    def bt709_rgb(self, width: int, height: int) -> Image:
        return cv2.transform(cv2.merge([_scaled(plane, width, height) for plane in self]), _TO_RGB)


def _view(plane: VideoPlane, *channels: int) -> Image:
    strides = plane.line_size, *channels, 1
    return np.ndarray((plane.height, plane.width, *channels), np.uint8, memoryview(plane), 0, strides)


def _scaled(plane: Image, width: int, height: int) -> Image:
    """Scales a plane by halving it and then interpolating.

    OpenCV averages quickly only when it halves, and interpolation skips no pixel once that is done.
    """
    while plane.shape[0] >= 2 * height and plane.shape[1] >= 2 * width:
        rows, columns = plane.shape[0] // 2, plane.shape[1] // 2
        plane = cv2.resize(plane[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)
    return plane if plane.shape == (height, width) else cv2.resize(plane, (width, height))
