"""Decoded frames as a viewer sees them: upright, with square pixels and sRGB colours."""

from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import Colorspace, ColorTrc, Interpolation, VideoReformatter

from filterd.core.picture import THUMB_SIZE, Box, Image, fit, resize, thumb_of
from filterd.features.borders import VIEW_SIDE
from filterd.ingest.hdr import tone_map
from filterd.ingest.planes import YuvPlanes

_UNSPECIFIED = 2
_HDR = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
_PRECISE = Interpolation.AREA | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_KEPT_SCALERS = 4
_DETAILED_SIDE = 1280


def _is_bt709_hd(frame: av.VideoFrame) -> bool:
    """Returns whether a frame is high-definition BT.709, as players take it to be if it is untagged."""
    return frame.height > 576 and frame.colorspace in (Colorspace.ITU709, _UNSPECIFIED)


class Scalers:
    """Scales frames to RGB.

    It keeps one scaler for each output size in use, since setting one up costs more than running it.
    """

    def __init__(self) -> None:
        self._by_size: dict[tuple[int, int], VideoReformatter] = {}

    def rgb(self, frame: av.VideoFrame, width: int, height: int) -> Image:
        if not frame.interlaced_frame:
            return self._scaled(frame, width, height)
        # Only an exact halving blends the two fields evenly. Any other leaves whatever moves combed.
        return resize(self._scaled(frame, width, max(frame.height // 2, 1)), width, height)

    def _scaled(self, frame: av.VideoFrame, width: int, height: int) -> Image:
        scaler = self._by_size.pop((width, height), None) or VideoReformatter()
        self._by_size[width, height] = scaler
        if len(self._by_size) > _KEPT_SCALERS:
            del self._by_size[next(iter(self._by_size))]
        hdr = frame.color_trc in _HDR
        scaled = scaler.reformat(
            frame,
            width,
            height,
            "rgb24",
            src_colorspace=Colorspace.ITU709 if _is_bt709_hd(frame) else None,
            interpolation=_PRECISE if hdr else Interpolation.AREA,
            threads=1,
        ).to_ndarray()
        return tone_map(scaled, ColorTrc(frame.color_trc)) if hdr else scaled


class Coding(NamedTuple):
    """What was known of a frame's stream when it was decoded.

    The shape of a pixel is `pixel_aspect` as it is shown, and `coded_aspect` by the video's own headers.
    """

    pixel_aspect: Fraction = Fraction(1)
    coded_aspect: Fraction = Fraction(1)
    reorder_depth: int = 0


_PLAIN = Coding()


class DecodedPicture:
    """A `Picture` backed by a decoder's frame."""

    def __init__(
        self,
        frame: av.VideoFrame,
        position_s: float,
        duration_s: float,
        coding: Coding,
        scalers: Scalers,
    ) -> None:
        self.frame, self.coding = frame, coding
        self.position_s = position_s
        self.duration_s = duration_s
        self.turns = round(frame.rotation / 90) % 4
        across, down = coding.pixel_aspect.as_integer_ratio()
        stored = frame.width * across / (frame.height * down)
        self.aspect = 1 / stored if self.turns % 2 else stored
        self.height = frame.width if self.turns % 2 else frame.height
        self._scalers = scalers
        self._planes = YuvPlanes.of(frame)

    def thumb(self) -> Image:
        if self._planes is None:
            return thumb_of(self.rgb(*THUMB_SIZE))
        return self._upright(self._planes.thumb(*self._stored(*THUMB_SIZE)), axes=(1, 2))

    def rgb(self, width: int, height: int) -> Image:
        size = self._stored(width, height)
        # The detector scores the scaler's pictures a little higher, so only smaller ones take the quick way.
        small = max(size) < VIEW_SIDE
        if small and (planes := self._bt709_planes):
            return self._upright(planes.bt709_rgb(*size), axes=(0, 1))
        return self._upright(self._scalers.rgb(self.frame, *size), axes=(0, 1))

    def part(self, box: Box, width: int, height: int) -> Image:
        if (planes := self._bt709_planes) and not self.turns and not self.frame.interlaced_frame:
            return YuvPlanes(*map(box.crop, planes)).bt709_rgb(width, height)
        return resize(box.crop(self._detailed), width, height)

    @property
    def _bt709_planes(self) -> YuvPlanes | None:
        return self._planes if _is_bt709_hd(self.frame) and self.frame.color_trc not in _HDR else None

    @cached_property
    def _detailed(self) -> Image:
        """The whole picture, converted once for all of its parts."""
        longer_side = round(self.height * max(self.aspect, 1))
        return self.rgb(*fit(self.aspect, min(longer_side, _DETAILED_SIDE)))

    def _stored(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self.turns % 2 else (width, height)

    def _upright(self, image: Image, axes: tuple[int, int]) -> Image:
        return np.ascontiguousarray(np.rot90(image, self.turns, axes) if self.turns else image)


class PictureMaker:
    """Wraps the frames of one connection, keeping their positions strictly increasing."""

    def __init__(self, start_s: float = 0.0, frame_s: float = 1 / 30) -> None:
        self.end_s = start_s
        self._frame_s = frame_s
        self._last_s: float | None = None
        self._scalers = Scalers()

    def make(self, frame: av.VideoFrame, position_s: float, coding: Coding = _PLAIN) -> DecodedPicture:
        if self._last_s is None:
            position_s = max(position_s, self.end_s)
        elif position_s <= self._last_s:
            position_s = self._last_s + self._frame_s / 2
        elif position_s - self._last_s < 1:
            self._frame_s += (position_s - self._last_s - self._frame_s) / 8
        self._last_s, self.end_s = position_s, position_s + self._frame_s
        return DecodedPicture(frame, position_s, self._frame_s, coding, self._scalers)
