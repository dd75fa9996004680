"""Reads anything that FFmpeg can open: RTSP, RTMP, SRT, HLS, HTTP and files."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
from av.container import InputContainer
from av.stream import Disposition

from filterd.errors import SourceError
from filterd.ingest.address import Address
from filterd.ingest.opening import cause_of, open_container
from filterd.ingest.pictures import MAX_PIXELS, DecodedPicture, PictureMaker
from filterd.ingest.timeline import FILE_JUMP_S, LIVE_JUMP_S, Timeline


@dataclass(frozen=True, slots=True)
class Chunk:
    """A packet, and the pictures that the decoder gave up on receiving it.

    A video packet's `pts` is rewritten to its position, and its picture's `frame.pts` equals that.
    Other packets keep their own. The last chunk has no packet. `lost` tells that pictures are missing
    before these.
    """

    packet: "av.Packet[Any] | None"
    position_s: float
    pictures: tuple[DecodedPicture, ...] = ()
    lost: bool = False


class Source:
    """One connection. Positions begin at `start_s`. Use one thread only: closing from another crashes."""

    def __init__(self, address: Address, start_s: float = 0.0, timeout_s: float = 5.0) -> None:
        self.container = open_container(address, timeout_s)
        try:
            self.video = _main_video(self.container)
        except SourceError:
            self.container.close()
            raise
        decoder = self.video.codec_context
        decoder.thread_count = 1
        decoder.options = {"max_pixels": str(MAX_PIXELS)}
        rate = self.video.guessed_rate or self.video.average_rate
        self.frame_s = float(1 / rate) if rate and 0.1 <= rate <= 480 else 1 / 30
        may_jump = bool(address.scheme) or self.container.format.flags & av.format.Flags.ts_discont.value
        self._timeline = Timeline(start_s, self.frame_s, LIVE_JUMP_S if may_jump else FILE_JUMP_S)
        self._maker = PictureMaker(start_s, self.frame_s)
        self._start_s = start_s

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.container.close()

    @property
    def duration_s(self) -> float | None:
        """As the source states it, which may be wrong."""
        return self.container.duration / av.time_base if self.container.duration else None

    @property
    def end_s(self) -> float:
        """Where the latest picture ends."""
        return self._maker.end_s

    def chunks(self) -> Iterator[Chunk]:
        """Every packet of every track, to the end. Raises `SourceError` if it breaks or freezes."""
        yield from filter(None, map(self.chunk, self.packets()))

    def packets(self) -> Iterator["av.Packet[Any] | None"]:
        """The reading half of `chunks`. The end is marked by None."""
        try:
            yield from (packet for packet in self.container.demux() if packet.size)
        except av.FFmpegError as error:
            raise SourceError(cause_of(error)) from None
        yield None

    def chunk(self, packet: "av.Packet[Any] | None") -> Chunk | None:
        """The decoding half. One other thread may run it, provided that it is done before the source closes."""
        if packet is None or packet.stream_index == self.video.index:
            return self._decode(packet)
        if packet.pts is None or self._timeline.offset_s is None:
            return None
        return Chunk(packet, float(packet.pts * packet.time_base) + self._timeline.offset_s)

    def skip(self) -> None:
        """Packets were left out: forgets the pictures from before them that the decoder still holds."""
        self.video.codec_context.flush_buffers()

    def _decode(self, packet: "av.Packet[Any] | None") -> Chunk:
        tick_s = float(self.video.time_base or 1 / 90_000)
        position_s = self.end_s
        if packet is not None:
            stamp = packet.dts if packet.pts is None else packet.pts
            # An edit list hides these packets' pictures, so they must not be taken for the first frame.
            if not packet.is_discard:
                position_s = self._timeline.place(None if stamp is None else stamp * tick_s)
            packet.pts = round(position_s / tick_s)
        try:
            frames = self.video.codec_context.decode(packet)
        except av.FFmpegError:
            # Live sources are joined between key frames, and nothing decodes until the next one.
            return Chunk(packet, position_s, lost=self.end_s > self._start_s)
        pixel_aspect = self.video.sample_aspect_ratio or self.video.codec_context.sample_aspect_ratio or 1
        pictures = tuple(
            self._maker.make(frame, (frame.pts or 0) * tick_s, Fraction(pixel_aspect)) for frame in frames
        )
        return Chunk(packet, position_s, pictures, lost=packet is not None and packet.is_corrupt)


def read_pictures(path: str | Path) -> Iterator[DecodedPicture]:
    """Every picture of a file."""
    with Source(Address.of(path)) as source:
        for chunk in source.chunks():
            yield from chunk.pictures


def _main_video(container: InputContainer) -> av.VideoStream:
    tracks = [track for track in container.streams.video if not track.disposition & Disposition.attached_pic]
    if not tracks:
        raise SourceError("it has no video track")
    best = container.streams.best("video")
    video = next((track for track in tracks if track is best), tracks[0])
    if video.codec_context is None:
        raise SourceError("its video codec is not supported")
    return video
