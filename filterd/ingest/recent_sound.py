"""Keeps a stream's latest sound undecoded, to tell on request whether a moment of it was silent."""

from collections import deque
from dataclasses import dataclass

import av
import numpy as np

from filterd.ingest.source import Chunk

_KEPT_PACKETS = 512  # ten seconds of AAC
_LEAD_S = 0.2  # a decoder's first frames are quiet, whatever they hold
_SILENT = 10 ** (-50 / 20)


@dataclass(frozen=True, slots=True)
class _SoundFormat:
    """What a decoder needs to know of a track. The track itself may be closed by then."""

    codec: str
    extradata: bytes | None
    rate: int
    layout: str


class RecentSound:
    """The last seconds of a source's first sound track."""

    def __init__(self) -> None:
        self._packets: deque[tuple[float, bytes]] = deque(maxlen=_KEPT_PACKETS)
        self._tracks: object = None
        self._track: av.AudioStream | None = None
        self._format: _SoundFormat | None = None

    def add(self, chunk: Chunk) -> None:
        if chunk.is_video or chunk.packet is None or chunk.tracks is None:
            return
        if chunk.tracks is not self._tracks:
            self._tracks = chunk.tracks
            self._track = next(
                (side for side in chunk.tracks.sides if isinstance(side, av.AudioStream)), None
            )
            self._packets.clear()
            if self._track and (known := self._track.codec_context):
                self._format = _SoundFormat(known.name, known.extradata, known.sample_rate, known.layout.name)
            else:
                self._track = None
        if chunk.packet.stream is self._track:
            self._packets.append((chunk.position_s, bytes(chunk.packet)))

    def falls_silent(self, start_s: float, end_s: float) -> bool | None:
        """Returns whether any frame of sound in this span is silent, or None if none can be heard."""
        wanted = [(at_s, data) for at_s, data in self._packets if start_s - _LEAD_S <= at_s <= end_s]
        if not wanted or not self._format:
            return None
        try:
            decoder, to_floats = av.CodecContext.create(self._format.codec, "r"), av.AudioResampler("flt")
            assert isinstance(decoder, av.AudioCodecContext)
            decoder.extradata, decoder.sample_rate = self._format.extradata, self._format.rate
            decoder.layout = self._format.layout
            levels = [
                np.sqrt(np.mean(floats.to_ndarray() ** 2))
                for at_s, data in wanted
                for frame in decoder.decode(av.Packet(data))
                for floats in to_floats.resample(frame)
                if at_s >= start_s
            ]
        except av.FFmpegError, ValueError:
            return None
        return bool(min(levels) < _SILENT) if levels else None
