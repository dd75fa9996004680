"""Generated footage. The only real pictures are scikit-image's cat, and its astronaut for a face."""

from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np
from skimage import data

from filterd.core.picture import ArrayPicture


@cache
def face(width=320, height=180):
    portrait = cv2.resize(data.astronaut()[:260, 100:360], (height, height), interpolation=cv2.INTER_AREA)
    side = width - height
    return cv2.copyMakeBorder(
        portrait, 0, 0, side // 2, side - side // 2, cv2.BORDER_CONSTANT, value=(90, 100, 120)
    )


def cat():
    return cv2.resize(data.chelsea(), (320, 180), interpolation=cv2.INTER_AREA)


def bare_skin():
    """The astronaut's forehead, from very close."""
    return cv2.resize(data.astronaut()[72:96, 200:250], (320, 180), interpolation=cv2.INTER_CUBIC)


def scenery(index, width=320, height=180):
    """Frame `index` of a slow pan over green and blue hills, in which the detector sees nothing."""
    return np.roll(_hills(width, height), index, axis=1)


@cache
def _hills(width, height):
    x, y = np.meshgrid(np.arange(width) * 2 * np.pi / width, np.arange(height) / height)
    ground = y > 0.55 + 0.1 * np.sin(x) + 0.04 * np.sin(5 * x)
    sky = np.dstack([60 + 80 * y, 120 + 80 * y, 230 - 20 * y])
    grass = np.dstack([30 + 0 * y, 150 - 70 * y + 10 * np.sin(9 * x + 30 * y), 50 + 0 * y])
    return np.where(ground[..., None], grass, sky).astype(np.uint8)


def with_faces(seconds, spans, fps=30, width=320, height=180):
    """Scenery, with the face shown during each (start, end) span."""
    for index in range(round(seconds * fps)):
        shown = any(round(start * fps) <= index < round(end * fps) for start, end in spans)
        yield face(width, height) if shown else scenery(index, width, height)


def pictures(frames, fps=30):
    return (ArrayPicture(index / fps, frame, 1 / fps) for index, frame in enumerate(frames))


def write_video(path, frames, fps=30, codec="libx264", options=None):
    options = {"preset": "veryfast", "g": str(fps)} if options is None and codec == "libx264" else options
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=fps, options=options or {})
        stream.codec_context.pix_fmt = "yuv420p"
        for index, pixels in enumerate(frames):
            if index == 0:
                stream.codec_context.height, stream.codec_context.width = pixels.shape[:2]
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts, frame.time_base = index, Fraction(1, fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path
