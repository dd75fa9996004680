"""The picture that stands in for blocked video, encoded once for each format and reason."""

from functools import lru_cache

import av
import cv2
import numpy as np

from filterd.core.captions import caption
from filterd.core.picture import Image, fit
from filterd.gate.encoder import open_video_encoder
from filterd.gate.items import TICK, VideoFormat

_FRAMES = 15
_BACKGROUND = (40, 40, 40)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw(reason: str, width: int, height: int) -> Image:
    image = np.full((height, width, 3), _BACKGROUND, np.uint8)
    title, _, detail = caption(reason).partition(": ")
    for text, size, line in ((title, 0.06, 0.47), (detail or " ", 0.045, 0.6)):
        (unit_width, unit_height), _ = cv2.getTextSize(text, _FONT, 1, 1)
        scale = min(size * min(width, height) / unit_height, 0.85 * width / unit_width)
        weight = max(1, round(1.5 * scale))
        left = (width - cv2.getTextSize(text, _FONT, scale, weight)[0][0]) // 2
        cv2.putText(image, text, (left, round(line * height)), _FONT, scale, (235,) * 3, weight, cv2.LINE_AA)
    return image


@lru_cache(maxsize=64)
def slate(video_format: VideoFormat, reason: str, frame_s: float, set_id: int = 0) -> tuple[bytes, ...]:
    """Returns an encoded slate: a key picture and those that follow it.

    It can be cut short, repeated, and played at any rate.
    """
    aspect = float(video_format.width * video_format.pixel_aspect / video_format.height)
    drawn = draw(reason, *fit(aspect, min(max(video_format.width, video_format.height, 64), 1920)))
    frame = av.VideoFrame.from_ndarray(drawn, "rgb24").reformat(
        video_format.width, video_format.height, video_format.pix_fmt
    )
    encoder = open_video_encoder(video_format, frame_s, fast=True, set_id=set_id)
    packets = []
    for index in range(_FRAMES):
        frame.pts, frame.time_base = round(index * frame_s / TICK), TICK
        packets += encoder.encode(frame)
    return tuple(map(bytes, packets))
