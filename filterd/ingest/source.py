"""Reads anything that FFmpeg can open: RTSP, RTMP, SRT, HLS, HTTP and files."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Discard, Disposition

from filterd.errors import SourceError
from filterd.ingest.address import Address
from filterd.ingest.extent import Extent
from filterd.ingest.health import Health
from filterd.ingest.losses import Losses
from filterd.ingest.opening import (
    DECODER_OPTIONS,
    TOO_LARGE,
    cause_of,
    is_too_large,
    open_bytes,
    open_container,
)
from filterd.ingest.pictures import DecodedPicture, PictureMaker
from filterd.ingest.shortcuts import shortcuts
from filterd.ingest.timeline import FILE_JUMP_S, LIVE_JUMP_S, Timeline

_SKIP_DAMAGE_SILENTLY = ("matroska,", "mpeg", "flv", "asf", "ogg")
_EARLY_PACKETS = 1000
_REORDER_PACKETS = 64
_ONE_PROGRAMME = ("hls", "dash")  # their video tracks are sizes of the same picture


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
    """One connection. Positions begin at `start_s`. Closing it while another thread reads it crashes.

    `track` is the index of the video track to decode, by default the one that a player would choose.
    """

    def __init__(
        self, address: Address | bytes, start_s: float = 0.0, timeout_s: float = 5.0, track: int | None = None
    ) -> None:
        self.container, over_udp = (
            (open_bytes(address), False) if isinstance(address, bytes) else open_container(address, timeout_s)
        )
        try:
            self.video, others = _choose_video(self.container, track)
        except SourceError:
            self.container.close()
            raise
        for other in others:
            other.discard = Discard.all
        form = self.container.format
        self.other_tracks = [] if form.name in _ONE_PROGRAMME else [other.index for other in others]
        decoder = self.video.codec_context
        decoder.thread_count = 1
        decoder.options = DECODER_OPTIONS | shortcuts(decoder)
        rate = self.video.guessed_rate or self.video.average_rate
        self.frame_s = float(1 / rate) if rate and 0.1 <= rate <= 480 else 1 / 30
        remote = isinstance(address, Address) and bool(address.scheme)
        live = remote and not self.duration_s
        may_jump = remote or Flags.ts_discont in Flags(form.flags)
        self._timeline = Timeline(start_s, self.frame_s, LIVE_JUMP_S if may_jump else FILE_JUMP_S, live)
        self._health = Health(timeout_s, over_udp) if live else None
        self._maker = PictureMaker(start_s, self.frame_s)
        self._losses = Losses()
        self._skips_damage = form.name.startswith(_SKIP_DAMAGE_SILENTLY)
        # Bytes may be a fragment, whose header states the length of the whole film.
        self._measured = isinstance(address, Address)
        self._local = isinstance(address, Address) and not address.scheme
        self._extent = Extent(self.container, self.video, alone=not others)
        self._tick_s = float(self.video.time_base or 1 / 90_000)
        self._start_s = start_s
        self._keyed = False
        self._shape = Fraction(1)
        # These stamp packets in decoding order, so a picture's place is that of the oldest packet waiting.
        in_turn = form.name in ("avi", "h264", "hevc") and decoder.name in ("h264", "hevc")
        self._turns_s: deque[float] = deque(maxlen=_REORDER_PACKETS if in_turn else 0)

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
        early: deque[av.Packet[Any]] = deque(maxlen=_EARLY_PACKETS)
        for packet in self.packets():
            if chunk := self.chunk(packet):
                yield chunk
            elif packet is not None and self._timeline.offset_s is None:
                early.append(packet)  # sound that is stored ahead of the first picture
            if early and self._timeline.offset_s is not None:
                yield from filter(None, map(self.chunk, early))
                early.clear()
        if not self._has_begun:
            raise SourceError(f"no picture of its {self.video.codec_context.name} video could be decoded")
        if self._measured:
            self._extent.check_start()

    def packets(self) -> Iterator["av.Packet[Any] | None"]:
        """The reading half of `chunks`. The end is marked by None."""
        try:
            demuxed = self.container.demux()
            for packet in self._health.watch(demuxed) if self._health else demuxed:
                if packet.size:
                    self._extent.read(packet)
                    yield packet
        except av.FFmpegError as error:
            raise self._extent.broken() if self._local else SourceError(cause_of(error)) from None
        if self._measured:
            self._extent.check_end()
        yield None

    def chunk(self, packet: "av.Packet[Any] | None") -> Chunk | None:
        """The decoding half. One other thread may run it, if it is done before the source closes."""
        if packet is None:
            return self._drain()
        if self._skips_damage and packet.pos is not None:
            self._losses.read(packet.pos, packet.size)
        if packet.stream_index == self.video.index:
            return self._decode(packet, self._place(packet))
        if packet.pts is None or self._timeline.offset_s is None:
            return None
        return Chunk(packet, packet.pts * float(packet.time_base) + self._timeline.offset_s)

    def skip(self) -> None:
        """Packets were left out: forgets the pictures from before them that the decoder still holds."""
        self.video.codec_context.flush_buffers()
        if self._health:
            self._health.skip()

    @property
    def _has_begun(self) -> bool:
        return self.end_s > self._start_s

    def _place(self, packet: "av.Packet[Any]") -> float:
        position_s = self.end_s
        # An edit list hides a discarded packet's picture, so it must not be taken for the first frame.
        if not packet.is_discard:
            if packet.is_keyframe and not self._keyed and not self._has_begun:
                self._timeline.restart()
            self._keyed |= packet.is_keyframe
            time_s, decode_s = (t if t is None else t * self._tick_s for t in (packet.pts, packet.dts))
            position_s = self._timeline.place(decode_s if time_s is None else time_s, decode_s)
            self._losses.packet(position_s, packet.size, packet.is_corrupt)
        packet.pts = round(position_s / self._tick_s)
        return position_s

    def _drain(self) -> Chunk:
        chunk = self._decode(None, self.end_s)
        tail_lost = self._losses.lost_before(self._timeline.head_s + self.frame_s, self.frame_s)
        return Chunk(None, chunk.position_s, chunk.pictures, chunk.lost or tail_lost)

    def _decode(self, packet: "av.Packet[Any] | None", position_s: float) -> Chunk:
        health = self._health
        if health and packet is not None:
            health.packet(packet)
        try:
            frames = self.video.codec_context.decode(packet)
        except av.FFmpegError as error:
            if packet is not None and packet.is_keyframe and is_too_large(self.video.codec_context, error):
                if health:
                    health.fault = TOO_LARGE
                raise SourceError(TOO_LARGE) from None
            if health:
                health.failed()
            # Live sources are joined between key frames, and nothing decodes until the next one.
            return Chunk(packet, position_s, lost=self._has_begun)
        if packet is None or packet.is_keyframe or not self._has_begun:  # fractions are slow
            video = self.video
            self._shape = Fraction(video.sample_aspect_ratio or video.codec_context.sample_aspect_ratio or 1)
        if frames and not self._has_begun:
            self._extent.begin((frames[0].pts or 0) * self._tick_s - (self._timeline.offset_s or 0))
        if packet is not None and self._turns_s.maxlen:
            self._turns_s.append(position_s)
            while len(self._turns_s) > self.video.codec_context.reorder_depth + max(1, len(frames)):
                self._turns_s.popleft()  # that packet gave no picture
        pictures = tuple(self._maker.make(frame, self._shown_at(frame), self._shape) for frame in frames)
        gaps = [self._losses.lost_before(picture.position_s, self.frame_s) for picture in pictures]
        believed = tuple(
            picture
            for picture, gap in zip(pictures, gaps, strict=True)
            if health is None or health.believes(picture.frame, gap)
        )
        return Chunk(packet, position_s, believed, any(gaps) or len(believed) < len(pictures))

    def _shown_at(self, frame: av.VideoFrame) -> float:
        return self._turns_s.popleft() if self._turns_s else (frame.pts or 0) * self._tick_s


def read_pictures(path: str | Path) -> Iterator[DecodedPicture]:
    """Every picture of a file."""
    with Source(Address.of(path)) as source:
        for chunk in source.chunks():
            yield from chunk.pictures


def _choose_video(
    container: InputContainer, index: int | None
) -> tuple[av.VideoStream, list[av.VideoStream]]:
    """The track to decode, and the others."""
    tracks = [track for track in container.streams.video if not track.disposition & Disposition.attached_pic]
    if not tracks:
        raise SourceError("it has no video track")
    if index is None and (best := container.streams.best("video")):
        index = best.index
    video = next((track for track in tracks if track.index == index), tracks[0])
    if video.codec_context is None:
        raise SourceError("its video codec is not supported")
    return video, [track for track in tracks if track is not video]
