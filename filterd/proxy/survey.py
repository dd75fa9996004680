"""Lists the tracks and timestamps of a segment or file, without decoding it."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import av
from av.stream import Disposition, Stream

from filterd.core.errors import SourceError
from filterd.gate.items import Track, VideoFormat
from filterd.ingest.av_values import fraction_of, stream_of
from filterd.ingest.decoder import MAX_PIXELS
from filterd.ingest.hls.packed_audio import PACKED_FORMATS, start_in, tag_bytes
from filterd.ingest.media_input import MediaInput
from filterd.ingest.opening import open_reader
from filterd.ingest.parts import SourcePart, parts_of
from filterd.ingest.signatures import is_packed_audio, kind_of


class PacketTimes(NamedTuple):
    """A packet's times in its track's ticks, and whether it is a key."""

    dts: int
    pts: int
    duration: int
    key: bool


@dataclass(frozen=True, slots=True)
class SurveyedTrack:
    """A track's packets, in decoding order. `number` is its PID or track id, and `coding` how it is coded."""

    number: int
    tick: Fraction
    coding: VideoFormat | Track
    extradata: bytes
    times: list[PacketTimes] = field(default_factory=list)
    sound: list[bytes] = field(default_factory=list)

    @property
    def start_s(self) -> float:
        return float(min(stamp.pts for stamp in self.times) * self.tick)

    @property
    def end_s(self) -> float:
        return float(max(stamp.pts + stamp.duration for stamp in self.times) * self.tick)

    @property
    def frame_s(self) -> float:
        return (self.end_s - self.start_s) / len(self.times) or 1 / 30

    @property
    def key_s(self) -> float | None:
        """When its first key picture is shown."""
        return next((float(stamp.pts * self.tick) for stamp in self.times if stamp.key), None)

    @property
    def stands_alone(self) -> bool:
        """Whether none of its pictures needs one from the segment before."""
        return self.times[0].key and self.key_s == self.start_s


@dataclass(frozen=True, slots=True)
class MediaSurvey:
    """The tracks of a segment or file.

    `videos` and `sounds` are those with packets. It is `empty` if no track of any kind has one.
    """

    container: str
    videos: list[SurveyedTrack]
    sounds: list[SurveyedTrack]
    empty: bool
    shift_s: float = 0.0

    @property
    def times_s(self) -> tuple[float, float] | None:
        """Its start and end by its own clock.

        In MP4 an edit list, which we ignore, takes out the delay of B-frames.
        """
        for track in self.videos or self.sounds:
            start_s = (
                float(track.times[0].dts * track.tick)
                if self.container == "mov"
                else track.start_s + self.shift_s
            )
            return start_s, start_s + track.end_s - track.start_s
        return None


def survey(data: bytes) -> MediaSurvey:
    """Lists the tracks and packets in these bytes.

    Where tracks change on the way, each goes on with the new track that has its place in the table.
    """
    tracks: dict[tuple[str, int], SurveyedTrack | None] = {}
    container = ""
    try:
        for part in _parts(data):
            container, streams = part.container_format, part.container.streams
            places = {
                s.index: (s.type, n) for kind in (streams.video, streams.audio) for n, s in enumerate(kind)
            }
            for packet in part.packets():
                if (place := places.get(packet.stream_index, ("other", 0))) not in tracks:
                    tracks[place] = _surveyed_track(stream_of(packet))
                if track := tracks[place]:
                    _add(track, packet, changed=part.offset > 0)
    except av.FFmpegError:
        raise SourceError("it is damaged") from None
    videos = [track for track in tracks.values() if track and isinstance(track.coding, VideoFormat)]
    sounds = [track for track in tracks.values() if track and isinstance(track.coding, Track)]
    return MediaSurvey(container, videos, sounds, not tracks, start_in(data[: tag_bytes(data)]) or 0.0)


def _parts(data: bytes) -> Iterator[SourcePart]:
    if is_packed_audio(data) and not kind_of(data):
        return iter(
            [SourcePart(open_reader(io.BytesIO(data), {"format_whitelist": ",".join(PACKED_FORMATS)}))]
        )
    return parts_of(MediaInput(data))


def _add(track: SurveyedTrack, packet: av.Packet[Any], changed: bool) -> None:
    """Adds a packet to its track. A clock that goes back at a change of tracks is made to run on."""
    if isinstance(track.coding, VideoFormat) and packet.has_sidedata("encryption_info"):
        raise SourceError("it is protected by DRM")
    last = track.times[-1] if track.times else None
    follows = last.dts + max(last.duration, 1) if last else packet.pts or 0
    dts = follows if packet.dts is None else packet.dts
    pts = dts if packet.pts is None else packet.pts
    if changed and last and dts <= last.dts:
        dts, pts = follows, follows + max(pts - dts, 0)
    track.times.append(PacketTimes(dts, pts, packet.duration or 0, packet.is_keyframe))
    if isinstance(track.coding, Track):
        track.sound.append(bytes(packet))


def _surveyed_track(stream: Stream) -> SurveyedTrack | None:
    if stream.type == "video" and stream.codec_context is None:
        raise SourceError("its video codec is not supported")
    coding: VideoFormat | Track
    if isinstance(stream, av.VideoStream) and not stream.disposition & Disposition.attached_pic:
        coding = _video_format(stream)
    elif isinstance(stream, av.AudioStream) and stream.codec_context is not None:
        coding = _sound_format(stream)
    else:
        return None
    return SurveyedTrack(
        stream.id, fraction_of(stream.time_base), coding, stream.codec_context.extradata or b""
    )


def _video_format(stream: av.VideoStream) -> VideoFormat:
    decoder = stream.codec_context
    codec = decoder.codec.canonical_name
    if not decoder.pix_fmt or not 0 < decoder.width * decoder.height <= MAX_PIXELS:
        return VideoFormat(codec)
    return VideoFormat(
        codec, decoder.width, decoder.height, fraction_of(decoder.sample_aspect_ratio), decoder.pix_fmt
    )


def _sound_format(stream: av.AudioStream) -> Track:
    """Describes a sound track by its core.

    High-efficiency AAC is plain AAC at half the rate, and in its second version mono, with extras.
    """
    decoder = stream.codec_context
    profile = decoder.profile or ""
    rate = decoder.sample_rate // 2 if profile.startswith("HE-AAC") else decoder.sample_rate
    layout = "mono" if profile == "HE-AACv2" else decoder.layout.name
    return Track("audio", decoder.codec.canonical_name, stream.language, rate, layout)
