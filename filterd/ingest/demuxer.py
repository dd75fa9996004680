"""Reads one programme's packets out of any source, and follows it when its tracks change."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

import av
from av.format import Flags
from av.stream import Discard, Disposition, Stream

from filterd.core.cues import BreakCue
from filterd.core.errors import SourceError
from filterd.ingest.address import Address
from filterd.ingest.hls.renditions import PlayedTime, Presentation, describe
from filterd.ingest.hls.segments import HlsClient
from filterd.ingest.media_input import MediaInput
from filterd.ingest.opening import open_session
from filterd.ingest.parts import SourcePart, parts_of, segment_parts
from filterd.ingest.signatures import MediaKind

NO_VIDEO = "it has no video track"
_ENDLESS_BYTES = 2_000_000_000  # some servers state a huge length for a live channel


@dataclass(frozen=True, slots=True, eq=False)
class Tracks:
    """A programme's video, and its sound and subtitles. They are valid while this holds their `parts`."""

    video: av.VideoStream
    sides: tuple[Stream, ...]
    parts: tuple[SourcePart, ...]


class DemuxedPacket(NamedTuple):
    """A packet of any track, with the programme's tracks at that moment, and a playlist's `cue` for it."""

    packet: av.Packet[Any]
    part: SourcePart
    tracks: Tracks
    is_video: bool
    cue: BreakCue | None = None

    @property
    def is_programme_data(self) -> bool:
        """Whether it is on a data track of the programme, as SCTE 35's cues are."""
        track, programmes = self.packet.stream, self.part.programmes.values()
        if track is None or track.type != "data":
            return False
        return any(track.id in pids and self.tracks.video.id in pids for pids in programmes)

    def seconds(self, ticks: int | None) -> float | None:
        return None if ticks is None else self.part.seconds(self.packet, ticks)


class Demuxer:
    """Opens a source, and reads the packets of one of its programmes.

    `rank` 0 is the video that a player would choose. `other_ranks` are the others that have been seen.
    `container_format` is FFmpeg's name for the container, or `hls`. A source is `finite` if it is known to
    end. `backlog_s` is how far from its end a live playlist was joined, and otherwise infinite.
    """

    def __init__(
        self, given: Address | MediaInput, timeout_s: float, rank: int, max_height: int | None
    ) -> None:
        self.other_ranks: set[int] = set()
        self.over_udp = False
        self._rank, self._max_height = rank, max_height
        self._has_grown = False
        self._programme: int | None = None
        self._hls: Presentation | None = None
        self._ranks: dict[int, int] = {}
        self.media = given if isinstance(given, MediaInput) else None
        with ExitStack() as closing:
            if self.media:
                closing.callback(self.media.close)
            self._parts = self._open(given, timeout_s)
            self.first = self._first_part_with_video()
            self._closing = closing.pop_all()
        container = self.first.container
        self.container_format = "hls" if self._hls else self.first.container_format
        self.size = self.media.size if self.media and not self._hls else None
        self.duration_s = (container.duration or 0) / av.time_base or None
        if self._hls or self.container_format == "mpegts":
            self.duration_s = self._hls and self._hls.video.duration_s
        self.remote = not self.media or bool(self.media.downloader)
        sized = self.size and self.media and (self.size < _ENDLESS_BYTES or self.media.seekable())
        self.finite = bool(self.duration_s or sized) or not (self.remote or self._hls)
        self.backlog_s = (self._hls and self._hls.video.behind_s) or math.inf
        self.may_jump = self.remote or bool(self._hls) or Flags.ts_discont in Flags(container.format.flags)

    @property
    def left_out(self) -> list[str]:
        """What the source has and `packets` did not give, once that has ended."""
        notes = []
        if count := len(self.other_ranks):
            notes.append(f"{count} further video track(s) or programme(s), of which only one is passed on")
        if self._has_grown:
            notes.append("a track that its header does not announce")
        return [*notes, *(self._hls.left_out if self._hls else ())]

    def reopened(self) -> Demuxer | None:
        """Opens the source a second time, if it is on disk and its tracks may change."""
        may_change = self.finite and self.container_format in ("mpegts", "hls")
        path = self.media and self.media.path
        return (
            Demuxer(MediaInput(Address.of(path)), 0, self._rank, self._max_height)
            if path and may_change
            else None
        )

    def close(self) -> None:
        for part in (self.first, *self.tracks.parts):
            part.close()
        self._closing.close()

    def packets(self) -> Iterator[DemuxedPacket]:
        """Yields the packets of the source's parts in turn. Raises `av.FFmpegError` or `SourceError`."""
        downloader = self.media and self.media.downloader
        part: SourcePart | None = self.first
        played = PlayedTime()
        while part:
            video_index = self.tracks.video.index if self.tracks.parts[0] is part else None
            for packet in part.packets():
                if is_video := packet.stream_index == video_index:
                    if self._hls and self._hls.sounds:
                        played.advance(part, packet)
                        yield from self._separate_sound(played)
                elif packet.stream_index in self._ranks:
                    self.other_ranks.add(self._ranks[packet.stream_index])
                cue = (
                    self._hls.video.cue_at(part.offset + (packet.pos or 0))
                    if is_video and self._hls
                    else None
                )
                yield DemuxedPacket(packet, part, self.tracks, is_video, cue)
                if downloader:
                    downloader.renew()
            self._has_grown |= part.has_grown and part.container_format != "mpegts"
            if part := next(self._parts, None):
                self._follow(part)
        yield from self._separate_sound(None)

    def _open(self, given: Address | MediaInput, timeout_s: float) -> Iterator[SourcePart]:
        if isinstance(given, Address):
            container, self.over_udp = open_session(given, timeout_s)
            return iter([SourcePart(container)])
        if given.confined or not (given.kind is MediaKind.HLS or given.head.startswith(b"#EXTM3U")):
            return parts_of(given)
        self._hls = Presentation(HlsClient(given), self._max_height)
        return segment_parts(self._hls.video)

    def _first_part_with_video(self) -> SourcePart:
        ends = not self._hls.video.live if self._hls else bool(self.media and self.media.size)
        for part in self._parts:
            if self._follow(part):
                return part
            if not ends:
                break
            if self._hls:  # its run must be read before the next
                for _ in part.packets():
                    pass
        raise (self._hls and self._hls.video.failure) or SourceError(NO_VIDEO)

    def _follow(self, part: SourcePart) -> bool:
        """Takes up the tracks of a new part. False if it lacks the video."""
        videos, self._ranks = self._ranked_videos(part), {}
        if len(videos) <= self._rank:
            return False
        video = videos[self._rank]
        if video.codec_context is None:
            raise SourceError("its video codec is not supported")
        if part.container_format == "mpegts":  # a programme may be listed and have no packets
            self._ranks = {other.index: rank for rank, other in enumerate(videos) if other is not video}
        else:
            self.other_ranks |= set(range(len(videos))) - {self._rank}
            for other in videos:
                other.discard = Discard.default if other is video else Discard.all
        streams = part.container.streams
        pids = next((pids for pids in self._programmes(part) if video.id in pids), None)
        sides = [side for side in (*streams.audio, *streams.subtitles) if pids is None or side.id in pids]
        if hls := self._hls:
            if hls.sounds and not hls.own_sound:  # then any sound in the variant is a copy of one of those
                sides = [side for side in sides if side.type != "audio"]
            for stream, rendition in zip(streams.audio, hls.own_sound, strict=False):
                describe(stream, rendition)
        self._own = Tracks(video, tuple(sides), (part,))
        self._join_sound()
        return True

    def _programmes(self, part: SourcePart) -> list[list[int]]:
        """Returns the PIDs of each programme, with the one that is being followed first."""
        return [part.programmes[n] for n in sorted(part.programmes, key=lambda n: n != self._programme)]

    def _ranked_videos(self, part: SourcePart) -> list[av.VideoStream]:
        streams = part.container.streams
        videos = [video for video in streams.video if not video.disposition & Disposition.attached_pic]
        if len(videos) < 2 or not part.programmes:
            best = streams.best("video")
            videos.sort(key=lambda video: not best or video.index != best.index)
        else:
            followed, order = (
                part.programmes.get(self._programme or 0, []),
                [p for pids in self._programmes(part) for p in pids],
            )
            videos.sort(
                key=lambda v: (v.id not in followed, v.start_time is None, [*order, v.id].index(v.id))
            )
        if videos and videos[0].id not in part.programmes.get(self._programme or 0, []):
            self._programme = next((n for n, pids in part.programmes.items() if videos[0].id in pids), None)
        return videos

    def _join_sound(self) -> None:
        own, parts = self._own, [sound.part for sound in self._hls.sounds] if self._hls else []
        separate = (part.container.streams.audio[0] for part in parts)
        self.tracks = Tracks(own.video, (*own.sides, *separate), (*own.parts, *parts))

    def _separate_sound(self, until: PlayedTime | None) -> Iterator[DemuxedPacket]:
        for sound in self._hls.sounds if self._hls else ():
            for part, packet in sound.until(until):
                if part not in self.tracks.parts:
                    self._join_sound()
                yield DemuxedPacket(packet, part, self.tracks, False)
