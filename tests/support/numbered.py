"""Video with each frame's number coded into it, so that an output can be scored against what was inserted."""

import random
import subprocess
from dataclasses import dataclass
from fractions import Fraction

import av
import cv2
import numpy as np

from tests.support.footage import face, scenery

_BITS = 14
_CELLS = _BITS + 2  # the first two are white and black, which no slate has
SLATE = None


def stamped(pixels, number):
    """The number is a row of cells along the bottom."""
    height, width = pixels.shape[:2]
    cells = np.uint8([[1, 0, *(number >> bit & 1 for bit in range(_BITS))]]) * 255
    strip = cv2.resize(cells, (width, height // 18), interpolation=cv2.INTER_NEAREST)
    return np.vstack([pixels[: -len(strip)], np.dstack([strip] * 3)])


def number_in(grey):
    """`SLATE` if the picture has no number."""
    height, width = grey.shape
    cells = grey[height - height // 36 - 1, (2 * np.arange(_CELLS) + 1) * width // (2 * _CELLS)] > 128
    return sum(int(cell) << bit for bit, cell in enumerate(cells[2:])) if cells[0] and not cells[1] else SLATE


def _x264(parameters):
    return "libx264", {"preset": "superfast", "x264-params": f"scenecut=0:{parameters}"}


def _x265(parameters):
    return "libx265", {
        "preset": "ultrafast",
        "x265-params": f"log-level=none:pools=none:frame-threads=1:scenecut=0:rc-lookahead=10:{parameters}",
    }


def codings(gop, b_frames):
    """Each kind of video's encoder and options."""
    structure = f"keyint={gop}:min-keyint={gop}:bframes={b_frames}"
    return {
        "h264": _x264(f"{structure}:b-adapt=0:ref=3"),
        "h264-scenecut": _x264(f"keyint={gop}:bframes={b_frames}:scenecut=40"),
        "h264-open": _x264(f"{structure}:b-adapt=0:open-gop=1"),
        "h264-refresh": _x264(f"keyint={gop}:bframes=0:intra-refresh=1"),
        "h264-interlaced": _x264(f"{structure}:open-gop=1:tff=1"),
        "hevc": _x265(f"{structure}:open-gop=0"),
        "hevc-open": _x265(f"{structure}:open-gop=1"),
        "mpeg2": ("mpeg2video", {"g": str(gop), "bf": str(min(b_frames, 2)), "b": "1M"}),
        "vp9": ("libvpx-vp9", {"g": str(gop), "deadline": "realtime", "cpu-used": "8", "b": "500k"}),
    }


@dataclass(frozen=True)
class Clip:
    """Scenery, with the face inserted in each range of frames. Each audio track is a steady tone."""

    frames: int = 180
    inserts: tuple[range, ...] = ()
    kind: str = "h264"
    gop: int = 30
    b_frames: int = 2
    fps: int = 30
    size: tuple[int, int] = (320, 180)
    audio: tuple[str, ...] = ()
    first: int = 0

    @classmethod
    def drawn(cls, seed, **fixed):
        """A random case. Inserts last from one frame to two seconds, and may touch either end."""
        draw = random.Random(seed)
        fps = draw.choice([24, 25, 30])
        frames = 6 * fps
        starts = [
            draw.choice([0, frames - 1, *draw.sample(range(frames), 14)]) for _ in range(draw.randint(1, 2))
        ]
        lengths = [1, 2, 3, 5, 10, 20, fps, 2 * fps]
        inserts = tuple(range(start, min(frames, start + draw.choice(lengths))) for start in starts)
        kind = draw.choice(("h264", "h264", "hevc", *codings(0, 0)))
        gop, b_frames = draw.choice([8, 15, fps, 2 * fps, 100, 250]), draw.choice([0, 1, 2, 3, 7])
        return cls(frames, inserts, kind, gop, b_frames, fps, **fixed)

    @property
    def inserted(self):
        return {self.first + index for insert in self.inserts for index in insert}

    def write(self, path, options=None):
        codec, codec_options = codings(self.gop, self.b_frames)[self.kind]
        inserted = self.inserted
        with av.open(str(path), "w", options=options or {}) as container:
            video = container.add_stream(codec, self.fps, codec_options, thread_count=1)
            video.codec_context.width, video.codec_context.height = self.size
            sounds = [container.add_stream(name, 48000, layout="stereo") for name in self.audio]
            for sound, language in zip(sounds, ("eng", "deu", "fra"), strict=False):
                sound.metadata["language"] = language
            for index in range(self.frames):
                number = self.first + index
                pixels = face(*self.size) if number in inserted else scenery(index, *self.size)
                frame = av.VideoFrame.from_ndarray(stamped(pixels, number), "rgb24")
                frame.pts, frame.time_base = index, Fraction(1, self.fps)
                container.mux(video.encode(frame))
                for sound in sounds:
                    container.mux(sound.encode(_tone(index, 48000 // self.fps)))
            for stream in (video, *sounds):
                container.mux(stream.encode(None))
        return path


def _tone(index, samples):
    wave = 0.3 * np.sin(2 * np.pi * 440 / 48000 * np.arange(index * samples, (index + 1) * samples))
    frame = av.AudioFrame.from_ndarray(np.float32([wave, wave]), "fltp", "stereo")
    frame.sample_rate, frame.pts, frame.time_base = 48000, index * samples, Fraction(1, 48000)
    return frame


@dataclass(frozen=True)
class Seen:
    time_s: float
    number: int | None
    digest: int
    size: tuple[int, int]


def watch(file, hidden=True):
    """Every picture that can be got out of a file, hidden ones and those of further tracks included."""
    with av.open(file, options={"ignore_editlist": str(int(hidden))}) as container:
        for video in container.streams.video:
            video.codec_context.options = {"flags2": "+showall", "threads": "1"}
        seen = []
        for frame in container.decode(*container.streams.video):
            grey = frame.to_ndarray(format="gray", threads=1)
            seen.append(Seen(frame.time, number_in(grey), hash(grey.tobytes()), (frame.width, frame.height)))
        return seen


def numbers(seen):
    return [picture.number for picture in seen if picture.number is not SLATE]


def listen(file, track=0):
    """The time of each audio frame, and whether it is loud."""
    with av.open(file) as container:
        return [
            (frame.time, np.abs(frame.to_ndarray()).max() > 0.05) for frame in container.decode(audio=track)
        ]


def ffmpeg(*arguments):
    """Runs the command-line FFmpeg, and returns what it complained of."""
    command = ["ffmpeg", "-nostdin", "-y", "-v", "warning", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=120).stderr
