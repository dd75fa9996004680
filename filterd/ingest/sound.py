"""Decodes sound once for all of its readers, and brings it into the form that Whisper takes."""

from contextlib import suppress
from typing import Any

import av
import numpy as np
from av.audio.codeccontext import AudioCodecContext

from filterd.core.picture import Memo
from filterd.inference.whisper import RATE, Sound


def decoded(decoder: AudioCodecContext, packet: av.Packet[Any], memo: Memo) -> list[av.AudioFrame] | None:
    """Returns a packet's sound, or None if it is damaged.

    A track has one decoder, so its first reader leaves the sound in the packet's `memo` for the others.
    """
    if decoded not in memo:
        if not decoder.is_open:  # samples that are to be hidden are cut off by their position
            decoder.options = {"flags2": "+skip_manual"}
        memo[decoded] = None
        with suppress(av.FFmpegError):
            memo[decoded] = decoder.decode(packet)
    frames: list[av.AudioFrame] | None = memo[decoded]
    return frames


class SoundClock:
    """Places one track's packets. One with no time of its own follows the one before."""

    def __init__(self) -> None:
        self._pts: int | None = None
        self._end_s: float | None = None

    def place(self, packet: av.Packet[Any], position_s: float, frames: list[av.AudioFrame]) -> float:
        if self._end_s is not None and packet.pts in (None, self._pts):
            position_s = max(position_s, self._end_s)
        self._pts = self._pts if packet.pts is None else packet.pts
        if frames:
            self._end_s = position_s + sum(frame.samples / frame.sample_rate for frame in frames)
        return position_s


class Downmixer:
    """Turns one track's frames into one channel at Whisper's rate."""

    def __init__(self) -> None:
        self._resampler = av.AudioResampler()
        self._input_format: tuple[object, ...] = ()

    def convert(self, frames: list[av.AudioFrame]) -> Sound:
        """Raises `av.FFmpegError` or ValueError for a layout that cannot be mixed."""
        parts: list[Sound] = [np.empty(0, np.float32)]
        for frame in frames:
            if self._input_format != (takes := (frame.format.name, frame.layout.name, frame.sample_rate)):
                self._input_format, self._resampler = takes, av.AudioResampler("flt", "mono", RATE)
            parts += (
                np.frombuffer(each.planes[0], np.float32, each.samples)
                for each in self._resampler.resample(frame)
            )
        return np.concatenate(parts)
