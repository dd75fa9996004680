"""Writes video as a channel sends it: with sound, a logo, and black and silent frames around adverts."""

from fractions import Fraction

import av
import cv2
import numpy as np

RATE = 16_000


def with_logo(pixels, text="TV5"):
    """The picture with a half-transparent name in its top right corner."""
    height, width = pixels.shape[:2]
    drawn = np.array(pixels)
    place = round(0.84 * width), round(0.13 * height)
    cv2.putText(
        drawn, text, place, cv2.FONT_HERSHEY_DUPLEX, height / 400, (255, 255, 255), max(height // 120, 1)
    )
    return cv2.addWeighted(drawn, 0.6, np.ascontiguousarray(pixels), 0.4, 0)


def write_channel(path, frames, fps, codec="aac"):
    """`frames` gives each picture and whether there is sound with it."""
    noise = np.random.default_rng(0)
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", rate=fps, options={"preset": "veryfast", "bf": "0"})
        sound = container.add_stream(codec, rate=RATE, layout="mono")
        for index, (pixels, sounds) in enumerate(frames):
            if index == 0:
                video.codec_context.height, video.codec_context.width = pixels.shape[:2]
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            picture.pts, picture.time_base = index, Fraction(1, fps)
            samples = noise.normal(0, 0.05 if sounds else 1e-4, (1, RATE // fps)).astype(np.float32)
            piece = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
            piece.pts, piece.time_base, piece.rate = index * RATE // fps, Fraction(1, RATE), RATE
            container.mux([*video.encode(picture), *sound.encode(piece)])
        container.mux([*video.encode(None), *sound.encode(None)])
    return path
