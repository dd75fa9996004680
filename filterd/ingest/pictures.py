"""Decoded frames as a viewer sees them: upright, with square pixels and sRGB colours."""

from fractions import Fraction

import av
import cv2
import numpy as np
from av.video.reformatter import Colorspace, ColorTrc, Interpolation, VideoReformatter

from filterd.errors import SourceError
from filterd.ingest.hdr import tone_map
from filterd.picture import THUMB_SIZE, Image, thumb_of

MAX_PIXELS = 8192 * 4352
_PLANAR_8_BIT = {"yuv420p", "yuv422p", "yuv444p"}
_UNSPECIFIED = 2
_FULL_RANGE = 2
_HDR = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
_PRECISE = Interpolation.AREA | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_KEPT_SCALERS = 4


class Scalers:
    """One scaler for each output size in use, since setting one up costs more than running it."""

    def __init__(self) -> None:
        self._by_size: dict[tuple[int, int], VideoReformatter] = {}

    def rgb(self, frame: av.VideoFrame, width: int, height: int) -> Image:
        scaler = self._by_size.pop((width, height), None) or VideoReformatter()
        self._by_size[width, height] = scaler
        if len(self._by_size) > _KEPT_SCALERS:
            del self._by_size[next(iter(self._by_size))]
        # Players take untagged high-definition video for BT.709.
        untagged_hd = frame.colorspace == _UNSPECIFIED and frame.height > 576
        hdr = frame.color_trc in _HDR
        scaled = scaler.reformat(
            frame,
            width,
            height,
            "rgb24",
            src_colorspace=Colorspace.ITU709 if untagged_hd else None,
            interpolation=_PRECISE if hdr else Interpolation.AREA,
            threads=1,
        ).to_ndarray()
        return tone_map(scaled, ColorTrc(frame.color_trc)) if hdr else scaled


class DecodedPicture:
    """A `Picture` backed by a decoder's frame."""

    def __init__(
        self,
        frame: av.VideoFrame,
        position_s: float,
        duration_s: float,
        pixel_aspect: Fraction,
        scalers: Scalers,
    ) -> None:
        if frame.width * frame.height > MAX_PIXELS:
            raise SourceError(
                f"a picture of {frame.width}x{frame.height} is larger than the limit of 8192x4352"
            )
        self.frame = frame
        self.position_s = position_s
        self.duration_s = duration_s
        self.turns = round(frame.rotation / 90) % 4
        stored = float(frame.width * pixel_aspect / frame.height)
        self.aspect = 1 / stored if self.turns % 2 else stored
        self._scalers = scalers

    def thumb(self) -> Image:
        frame = self.frame
        if frame.format.name not in _PLANAR_8_BIT or frame.color_range == _FULL_RANGE:
            return thumb_of(self.rgb(*THUMB_SIZE))
        width, height = THUMB_SIZE[::-1] if self.turns % 2 else THUMB_SIZE
        luma, *chroma = (
            np.ndarray((p.height, p.width), np.uint8, memoryview(p), 0, (p.line_size, 1))
            for p in frame.planes
        )
        # Averaging a sparse grid of pixels is steady enough, and reads only a tenth of the frame.
        grid = cv2.resize(luma, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
        planes = [cv2.resize(grid, (width, height), interpolation=cv2.INTER_AREA)]
        planes += [cv2.resize(plane, (width, height), interpolation=cv2.INTER_NEAREST) for plane in chroma]
        return self._upright(np.array(planes), axes=(1, 2))

    def rgb(self, width: int, height: int) -> Image:
        if self.turns % 2:
            width, height = height, width
        return self._upright(self._scalers.rgb(self.frame, width, height), axes=(0, 1))

    def _upright(self, image: Image, axes: tuple[int, int]) -> Image:
        return np.ascontiguousarray(np.rot90(image, self.turns, axes) if self.turns else image)


class PictureMaker:
    """Wraps the frames of one connection, keeping their positions strictly increasing."""

    def __init__(self, start_s: float = 0.0, frame_s: float = 1 / 30) -> None:
        self.end_s = start_s
        self._frame_s = frame_s
        self._last_s: float | None = None
        self._scalers = Scalers()

    def make(
        self, frame: av.VideoFrame, position_s: float, pixel_aspect: Fraction = Fraction(1)
    ) -> DecodedPicture:
        if self._last_s is None:
            position_s = max(position_s, self.end_s)
        elif position_s <= self._last_s:
            position_s = self._last_s + self._frame_s / 2
        elif position_s - self._last_s < 1:
            self._frame_s += (position_s - self._last_s - self._frame_s) / 8
        self._last_s, self.end_s = position_s, position_s + self._frame_s
        return DecodedPicture(frame, position_s, self._frame_s, pixel_aspect, self._scalers)
