"""What leaves the gate. These are plain values, so they can cross from one process to another."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

VIDEO = 0
TICK = Fraction(1, 90_000)


@dataclass(frozen=True, slots=True)
class VideoFormat:
    """How pictures are coded in the output."""

    codec: str = "h264"
    width: int = 640
    height: int = 360
    pixel_aspect: Fraction = Fraction(1)
    pix_fmt: str = "yuv420p"


@dataclass(frozen=True, slots=True)
class Track:
    """A sound or subtitle track of the output. `layout` and `sample_format` are FFmpeg's names."""

    kind: Literal["audio", "subtitle"]
    codec: str
    language: str | None = None
    rate: int = 0
    layout: str = ""
    extradata: bytes | None = None
    disposition: int = 0
    title: str | None = None
    sample_format: str = ""


@dataclass(frozen=True, slots=True)
class TrackLayout:
    """The output's tracks, which open each connection.

    The video is track 0, and `tracks` are numbered from 1. A layout that `continues` a connection adds a
    track, or gives one more channels.
    """

    video_format: VideoFormat
    tracks: tuple[Track, ...]
    frame_s: float = 1 / 30
    continues: bool = False


@dataclass(frozen=True, slots=True)
class MediaPacket:
    """A packet of video, sound or subtitles that may leave.

    H.264 and H.265 have start codes, AAC its ADTS header. Decoding can start at a `key`. `reorder` is how
    many frames may precede one in decoding order and follow it on the screen. Empty sound is silence.
    """

    track: int
    position_s: float
    duration_s: float
    data: bytes
    key: bool = True
    reorder: int = 0

    @property
    def end_s(self) -> float:
        return self.position_s + self.duration_s


@dataclass(frozen=True, slots=True)
class CoveredPicture:
    """Stands for one picture that may not be shown."""

    position_s: float
    duration_s: float
    reason: str
    video_format: VideoFormat


GateItem = TrackLayout | MediaPacket | CoveredPicture
