"""Reads RTSP, RTMP, HLS, HTTP and files: one programme's packets, and its pictures."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av

from filterd.core.cues import BreakCue
from filterd.core.errors import SourceError
from filterd.core.picture import Memo
from filterd.ingest.address import Address
from filterd.ingest.av_values import fraction_of
from filterd.ingest.decoder import TOO_LARGE, is_too_large, set_up
from filterd.ingest.demuxer import DemuxedPacket, Demuxer, Tracks
from filterd.ingest.integrity.health import ConnectionHealth
from filterd.ingest.integrity.losses import LossCheck
from filterd.ingest.integrity.truncation import TruncationCheck
from filterd.ingest.media_input import MediaInput
from filterd.ingest.opening import cause_of
from filterd.ingest.pictures import Coding, DecodedPicture, PictureMaker
from filterd.ingest.read_ahead import read_ahead
from filterd.ingest.scte35 import read_cues
from filterd.ingest.side_clock import SideClock
from filterd.ingest.timestamps import FILE_JUMP_S, LIVE_JUMP_S, TimestampMapper
from filterd.processes.cores import own_cores

_SKIP_DAMAGE_SILENTLY = ("matroska", "mpegts", "mpeg", "mpegvideo", "flv", "asf", "ogg")
_REORDER_PACKETS = 64
_MOST_SECTIONS = 16
_READ_AHEAD_AFTER_S = 2.0  # by when all that its header says has been read


@dataclass(frozen=True, slots=True)
class Chunk:
    """A packet, and the pictures that the decoder gave up on receiving it.

    A video packet's `pts` is rewritten to its position, and its picture's `frame.pts` equals that.
    Other packets keep their own. A chunk without a packet has the last pictures of a decoder. `lost` tells
    that pictures are missing before these, and `cut_short` that the source's last ones may be too.
    `tracks.video` is the track whose decoder is in use. `cues` came since the last video packet.
    Its readers share what they compute of it in `memo`.
    """

    packet: av.Packet[Any] | None
    position_s: float
    pictures: tuple[DecodedPicture, ...] = ()
    lost: bool = False
    tracks: Tracks | None = None
    is_video: bool = True
    cut_short: bool = False
    cues: tuple[BreakCue, ...] = ()
    memo: Memo = field(default_factory=dict, compare=False)


class Source:
    """One connection to a source, which reads and decodes it.

    Positions begin at `start_s`. `rank` picks the video track, and `max_height` an HLS playlist's variant.
    `stop` ends a wait for HTTP. Closing it while another thread reads it crashes.
    """

    def __init__(
        self,
        address: Address | bytes | MediaInput,
        start_s: float = 0.0,
        timeout_s: float = 5.0,
        rank: int = 0,
        max_height: int | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        if not isinstance(address, MediaInput) and MediaInput.reads(address):
            address = MediaInput(address, timeout_s, stop)
        assert not isinstance(address, bytes)
        self.demuxer = demuxer = Demuxer(address, timeout_s, rank, max_height)
        self._closing = ExitStack()
        self._closing.callback(demuxer.close)
        self.tracks = self._demuxed_tracks = demuxer.tracks
        self._start_decoder()
        rate = self.video.guessed_rate or self.video.average_rate
        self.frame_s = float(1 / rate) if rate and 0.1 <= rate <= 480 else 1 / 30
        live = demuxer.remote and not demuxer.finite
        self._timestamps = TimestampMapper(
            start_s, self.frame_s, LIVE_JUMP_S if demuxer.may_jump else FILE_JUMP_S, live
        )
        self._side_clock = SideClock(self._timestamps, demuxer.may_jump)
        downloader = demuxer.media and demuxer.media.downloader
        self._health = (
            ConnectionHealth(downloader.patience_s if downloader else timeout_s, demuxer.over_udp)
            if live
            else None
        )
        self._maker = PictureMaker(start_s, self.frame_s)
        self._losses = LossCheck()
        self._skips_damage = demuxer.container_format in _SKIP_DAMAGE_SILENTLY
        # Bytes may be a fragment, whose header states the length of the whole film.
        self._measured = not (demuxer.media and demuxer.media.confined)
        self._truncation = TruncationCheck(demuxer)
        self._start_s = start_s
        self._keyed = False
        self._sections: deque[bytes] = deque(maxlen=_MOST_SECTIONS)
        self._pixel_aspect = self._coded_aspect = Fraction(1)
        # These stamp packets in decoding order, so a picture's place is that of the oldest packet waiting.
        in_turn = demuxer.container_format in ("avi", "h264", "hevc") and self.video.codec_context.name in (
            "h264",
            "hevc",
        )
        self._turns_s: deque[float] = deque(maxlen=_REORDER_PACKETS if in_turn else 0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closing.close()

    @property
    def video(self) -> av.VideoStream:
        return self.tracks.video

    @property
    def end_s(self) -> float:
        """Where the latest picture ends."""
        return self._maker.end_s

    @property
    def origin_s(self) -> float:
        """The source's own time at position 0, once a picture has been read."""
        return -(self._timestamps.offset_s or 0)

    @property
    def share(self) -> float | None:
        """How much of it has been read, by what it states of its length."""
        duration_s, size = self.demuxer.duration_s, self.demuxer.size
        share = self.end_s / duration_s if duration_s else size and self._truncation.read_bytes / size
        return None if share is None else min(1.0, share)

    def chunks(self) -> Iterator[Chunk]:
        """Yields every packet of the programme, to the end. Raises `SourceError` if it breaks or freezes.

        With a core to spare, a file is decoded ahead after its first seconds, and so is `end_s`.
        """
        chunks = self._chunks()
        may_read_ahead = own_cores() > 1 and self.demuxer.size and not self.demuxer.remote
        for chunk in chunks:
            yield chunk
            if may_read_ahead and self.end_s > self._start_s + _READ_AHEAD_AFTER_S:
                yield from self._closing.enter_context(closing(read_ahead(chunks, _pixels_of)))

    def _chunks(self) -> Iterator[Chunk]:
        for demuxed in self.packets():
            yield from self.decode(demuxed)
        if not self._has_begun:
            raise SourceError(f"no picture of its {self.video.codec_context.name} video could be decoded")
        if self._measured:
            self._truncation.check_start()

    def packets(self) -> Iterator[DemuxedPacket | None]:
        """Yields the packets undecoded, which is the reading half of `chunks`. The end is marked by None."""
        try:
            packets = self.demuxer.packets()
            for demuxed in self._health.watch(packets) if self._health else packets:
                self._truncation.read(demuxed)
                yield demuxed
        except av.FFmpegError as error:
            local = self._measured and not self.demuxer.remote
            raise self._truncation.broken() if local else SourceError(cause_of(error)) from None
        if self._measured:
            self._truncation.check_end()
        yield None

    def decode(self, demuxed: DemuxedPacket | None) -> list[Chunk]:
        """Turns a packet into chunks, which is the decoding half of `chunks`.

        One other thread may run it, if it is done before the source closes.
        """
        if demuxed is None:
            return [*self._side_chunks(ended=True), self._drain()]
        chunks = [] if demuxed.tracks is self._demuxed_tracks else self._change_tracks(demuxed.tracks)
        packet = demuxed.packet
        if self._skips_damage and packet.pos is not None:
            self._losses.read(demuxed.part.offset + packet.pos, packet.size)
        if demuxed.is_video:
            chunks.append(self._with_cues(self._decode(packet, self._place(demuxed)), demuxed.cue))
        elif demuxed.is_programme_data:
            self._sections.append(bytes(packet))
        elif packet.stream in demuxed.tracks.sides:
            self._side_clock.add(demuxed)
        return chunks + self._side_chunks()

    def skip(self) -> None:
        """Forgets the pictures that the decoder still holds, after packets were left out."""
        self.video.codec_context.flush_buffers()
        if self._health:
            self._health.skip()

    @property
    def _has_begun(self) -> bool:
        return self.end_s > self._start_s

    def _start_decoder(self) -> None:
        set_up(self.video.codec_context)
        self._tick_s = float(self.video.time_base or 1 / 90_000)

    def _change_tracks(self, new: Tracks) -> list[Chunk]:
        """Switches to new tracks, and returns the last pictures of a decoder that has to go.

        A transport stream's tracks can change between any two pictures, so its decoder stays if it can.
        """
        old, previous = self.tracks, self._demuxed_tracks
        self._demuxed_tracks = new
        if new.video is not previous.video:
            self._losses.join()
        before, after = old.video.codec_context, new.video.codec_context
        in_band = (
            old.parts[0].container_format == new.parts[0].container_format == "mpegts"
            and before.name == after.name
        )
        if new.video is previous.video or (in_band and after.height in (0, before.height)):
            self.tracks = Tracks(old.video, new.sides, (old.parts[0], *new.parts))
            return []
        last = self._decode(None, self.end_s)
        self.tracks = new
        self._start_decoder()
        return [last]

    def _with_cues(self, chunk: Chunk, listed: BreakCue | None) -> Chunk:
        """Adds the cue that a playlist lists for this packet, and those of the sections just before it."""
        cues = [replace(listed, position_s=chunk.position_s)] if listed else []
        while self._sections:
            cues += read_cues(self._sections.popleft(), chunk.position_s + self.origin_s, chunk.position_s)
        return replace(chunk, cues=tuple(cues)) if cues else chunk

    def _side_chunks(self, ended: bool = False) -> list[Chunk]:
        return [
            Chunk(demuxed.packet, position_s, tracks=demuxed.tracks, is_video=False)
            for demuxed, position_s in self._side_clock.placed(ended)
        ]

    def _place(self, demuxed: DemuxedPacket) -> float:
        packet, position_s = demuxed.packet, self.end_s
        # An edit list hides a discarded packet's picture, so it must not be taken for the first frame.
        if not packet.is_discard:
            if restarts := packet.is_keyframe and not self._keyed and not self._has_begun:
                self._timestamps.restart()
            self._keyed |= packet.is_keyframe
            time_s, decode_s = demuxed.seconds(packet.pts), demuxed.seconds(packet.dts)
            key = packet.is_keyframe and self.demuxer.container_format in ("mpegts", "hls")
            position_s = self._timestamps.place(decode_s if time_s is None else time_s, decode_s, key)
            self._side_clock.video(position_s, restarts)
            self._losses.packet(position_s, packet.size, packet.is_corrupt)
        packet.pts = round(position_s / self._tick_s)
        return position_s

    def _drain(self) -> Chunk:
        chunk = self._decode(None, self.end_s)
        tail_lost = self._losses.lost_before(self._timestamps.head_s + self.frame_s, self.frame_s)
        lost = chunk.lost or tail_lost
        return Chunk(None, chunk.position_s, chunk.pictures, lost, self.tracks, cut_short=lost)

    def _decode(self, packet: av.Packet[Any] | None, position_s: float) -> Chunk:
        health, decoder = self._health, self.video.codec_context
        if health and packet is not None:
            health.packet(packet)
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError as error:
            if packet is not None and packet.is_keyframe and is_too_large(decoder, error):
                if health:
                    health.fault = TOO_LARGE
                raise SourceError(TOO_LARGE) from None
            if health:
                health.failed()
            # Live sources are joined between key frames, and nothing decodes until the next one.
            return Chunk(packet, position_s, (), self._has_begun, self.tracks)
        pictures = self._pictures(frames, packet, position_s)
        gaps = [self._losses.lost_before(picture.position_s, self.frame_s) for picture in pictures]
        believed = tuple(
            picture
            for picture, gap in zip(pictures, gaps, strict=True)
            if health is None or health.believes(picture.frame, gap)
        )
        return Chunk(packet, position_s, believed, any(gaps) or len(believed) < len(pictures), self.tracks)

    def _pictures(
        self, frames: list[av.VideoFrame], packet: av.Packet[Any] | None, position_s: float
    ) -> list[DecodedPicture]:
        decoder = self.video.codec_context
        if packet is None or packet.is_keyframe or not self._has_begun:  # fractions are slow
            stated = (
                None if self.tracks.parts[0].container_format == "mpegts" else self.video.sample_aspect_ratio
            )
            self._coded_aspect = fraction_of(decoder.sample_aspect_ratio)
            self._pixel_aspect = fraction_of(stated) if stated else self._coded_aspect
        if frames and not self._has_begun:
            self._truncation.begin((frames[0].pts or 0) * self._tick_s + self.origin_s)
        if packet is not None and self._turns_s.maxlen:
            self._turns_s.append(position_s)
            while len(self._turns_s) > decoder.reorder_depth + max(1, len(frames)):
                self._turns_s.popleft()  # that packet gave no picture
        coding = Coding(self._pixel_aspect, self._coded_aspect, decoder.reorder_depth)
        return [self._maker.make(frame, self._shown_at(frame), coding) for frame in frames]

    def _shown_at(self, frame: av.VideoFrame) -> float:
        return self._turns_s.popleft() if self._turns_s else (frame.pts or 0) * self._tick_s


def _pixels_of(chunk: Chunk) -> int:
    return sum(picture.frame.width * picture.frame.height for picture in chunk.pictures)


def read_pictures(path: str | Path) -> Iterator[DecodedPicture]:
    """Yields every picture of a file."""
    with Source(Address.of(path)) as source:
        for chunk in source.chunks():
            yield from chunk.pictures
