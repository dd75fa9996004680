"""Writes a programme into a container."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import av
from av.container import OutputContainer
from av.packet import PacketSideData, packet_sidedata_type_from_literal
from av.stream import Stream

from filterd.gate.adts import without_header
from filterd.gate.items import TICK, VIDEO, Track, TrackLayout
from filterd.gate.nal import packet_of, parameter_sets
from filterd.gate.playout import TimedPacket
from filterd.gate.sound_encoder import ENCODERS, configure_encoder

_TS_PACKET = 188
_VIDEO_START = b"\x47\x41\x00"  # of a frame, on the first PID that FFmpeg hands out
_TABLES_START = b"\x47\x40\x00"
_DEFAULT_STYLE = (
    b"[Script Info]\nScriptType: v4.00+\n\n[V4+ Styles]\nFormat: Name, Fontname, Fontsize, PrimaryColour\n"
    b"Style: Default,Arial,16,&Hffffff\n\n[Events]\n"
)


class Muxer:
    """Writes timed packets into the tracks of a container.

    `templates` are, by track number, streams of the source whose description is taken over whole. H.265 with
    a template is written as `hvc1`, which has its parameter sets in the header alone.
    """

    def __init__(
        self,
        container: OutputContainer,
        layout: TrackLayout,
        templates: Mapping[int, Stream] = {},
        sound_only: bool = False,
    ) -> None:
        self._container = container
        self._sets = b"" if VIDEO in templates else None
        sides = (self._add(track, templates.get(number)) for number, track in enumerate(layout.tracks, 1))
        self.streams = {} if sound_only else {VIDEO: self._add_video(layout, templates.get(VIDEO))}
        self.streams.update(enumerate(sides, 1))
        aac = {number for number, track in enumerate(layout.tracks, 1) if track.codec == "aac"}
        self._bare_aac = set() if container.format.name == "mpegts" else aac

    def write(self, packets: Iterable[TimedPacket]) -> None:
        for timed in packets:
            packet = packet_of(without_header(timed.data) if timed.track in self._bare_aac else timed.data)
            packet.stream, packet.time_base, packet.is_keyframe = self.streams[timed.track], TICK, timed.key
            packet.pts, packet.dts, packet.duration = timed.pts, timed.dts, timed.duration
            if self._sets is not None and timed.track == VIDEO and timed.key:
                self._describe(packet, parameter_sets("hevc", timed.data))
            self._container.mux_one(packet)

    def _describe(self, key: av.Packet[Any], sets: bytes) -> None:
        """Gives a key picture a sample description of its own if its parameter sets are new.

        A slate's parameter sets differ from the source's.
        """
        if self._sets and sets != self._sets:  # the muxer takes the first from the packet itself
            side = PacketSideData(packet_sidedata_type_from_literal("new_extradata"), len(sets))  # type: ignore[call-arg]
            side.update(sets)
            key.set_sidedata(side)
        self._sets = sets

    def _add_video(self, layout: TrackLayout, template: Stream | None) -> Stream:
        video_format = layout.video_format
        if template:
            video = self._container.add_stream_from_template(template, opaque=True)
            assert video.codec_context
            video.codec_context.codec_tag, video.codec_context.extradata = "hvc1", None
        else:
            rate = Fraction(1 / layout.frame_s).limit_denominator(1001)
            video = self._container.add_mux_stream(
                video_format.codec, rate, width=video_format.width, height=video_format.height
            )
        video.time_base = TICK
        return video

    def _add(self, track: Track, template: Stream | None) -> Stream:
        container = self._container
        stream: Any
        if template:
            stream = container.add_stream_from_template(template)
            stream.time_base = Fraction(1, track.rate or 1000)
        elif track.kind == "audio":
            stream = container.add_stream(ENCODERS.get(track.codec, track.codec), track.rate)
            # There each packet states its layout, and FFmpeg refuses the header that it makes for 7.1 itself.
            in_packets = track.codec == "aac" and container.format.name == "mpegts"
            configure_encoder(stream.codec_context, replace(track, layout="stereo") if in_packets else track)
        elif track.codec in ("mov_text", "ass", "dvb_subtitle"):
            # Only a stream with an encoder can be given a header, although this one never encodes.
            stream = container.add_stream(track.codec)
            stream.codec_context.subtitle_header = _DEFAULT_STYLE
            if track.extradata:
                stream.codec_context.extradata = track.extradata
        else:
            stream = container.add_mux_stream(track.codec)
        stream.disposition = track.disposition
        self.label(stream, track.language, track.title)
        return stream  # type: ignore[no-any-return]

    def label(self, stream: Stream, language: str | None, title: str | None) -> None:
        """Sets a track's language and name.

        Of MP4's two places for a track's name, players read one or the other.
        """
        handler = title if self._container.format.name in ("mp4", "mov") else None
        tags = {"language": language, "title": title, "handler_name": handler}
        stream.metadata.update({key: text for key, text in tags.items() if text})


@dataclass(frozen=True, slots=True)
class TransportSlice:
    """Part of a transport stream. `time_s` is when its picture is decoded. A player can start at a `key`.

    `tables` are the latest PAT and PMT, which anything that begins at another slice needs.
    """

    data: bytes
    time_s: float | None = None
    key: bool = False
    tables: bytes = b""


class TransportStream:
    """Muxes packets to MPEG-TS in memory.

    `version` tells players that its tracks are not those of the one before.
    """

    def __init__(self, layout: TrackLayout, version: int = 0) -> None:
        self._slices: list[TransportSlice] = []
        self._pictures: deque[TimedPacket] = deque()
        self._tables = b""
        options = {
            "flush_packets": "1",
            "max_interleave_delta": "100000",  # or an empty subtitle track would hold everything for 10 s
            "pes_payload_size": "0",
            "mpegts_copyts": "1",
            "mpegts_flags": "initial_discontinuity",
            "tables_version": str(version % 32),
            "pat_period": "0.4",
            "max_delay": "100000",
        }
        self._container = av.open(self, "w", "mpegts", container_options=options, buffer_size=1 << 20)
        self._container.metadata.update(service_name="filterd", service_provider="filterd")
        self._muxer = Muxer(self._container, layout)

    def mux(self, packets: list[TimedPacket]) -> list[TransportSlice]:
        self._pictures += (packet for packet in packets if packet.track == VIDEO)
        self._muxer.write(packets)
        return self._written()

    def close(self) -> list[TransportSlice]:
        self._container.close()
        return self._written()

    def _written(self) -> list[TransportSlice]:
        slices, self._slices = self._slices, []
        return slices

    def write(self, data: bytes) -> None:
        """Takes FFmpeg's output.

        FFmpeg calls this once for each packet, and puts the tables ahead of a key picture.
        """
        has_tables = False
        for start in range(0, min(len(data), 8 * _TS_PACKET), _TS_PACKET):
            if data.startswith(_TABLES_START, start):
                has_tables, self._tables = True, data[start : start + 2 * _TS_PACKET]
            elif data.startswith(_VIDEO_START, start):
                picture = self._pictures.popleft()
                self._slices.append(
                    TransportSlice(
                        data, picture.dts / TICK.denominator, picture.key and has_tables, self._tables
                    )
                )
                return
        self._slices.append(TransportSlice(data))
