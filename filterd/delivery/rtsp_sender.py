"""A child process that publishes the packets that it is sent over RTSP, and answers if it cannot.

It is a process because FFmpeg's RTSP muxer ignores timeouts, and holds Python's lock while it connects.
"""

import signal
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

import av

from filterd.gate.items import TICK, VIDEO, Track, TrackLayout
from filterd.gate.mux import Muxer
from filterd.gate.nal import packet_of, without_broken_link
from filterd.gate.playout import TimedPacket
from filterd.gate.settings import PublishSettings
from filterd.gate.sound_encoder import STEREO, SoundEncoder
from filterd.ingest.opening import cause_of, network_options
from filterd.processes.pipes import Send


class RtspSession:
    """One session that publishes a fixed set of tracks to an RTSP server.

    RTP has no subtitles. WebRTC has no AAC, so for it the sound becomes Opus.
    """

    def __init__(
        self, settings: PublishSettings, layout: TrackLayout, first: TimedPacket, timeout_s: float
    ) -> None:
        self.tracks = layout.tracks
        self._codec, self._start = layout.video_format.codec, first.dts
        sounds = {number: track for number, track in enumerate(layout.tracks, 1) if track.kind == "audio"}
        self._numbers = {number: index for index, number in enumerate([VIDEO, *sounds])}
        self._recoders: dict[int, tuple[Any, SoundEncoder]] = {}
        self._last_pts: dict[int, int] = {}
        if settings.webrtc:
            sounds = {number: self._as_opus(number, track) for number, track in sounds.items()}
        options = {**network_options(settings, timeout_s), "max_interleave_delta": "100000"}
        container = av.open(settings.with_login, "w", "rtsp", container_options=options)
        self._muxer = Muxer(container, replace(layout, tracks=tuple(sounds.values())))

    def send(self, timed: TimedPacket) -> None:
        if timed.track == VIDEO and timed.key:
            timed = replace(timed, data=without_broken_link(self._codec, timed.data))
        if timed.track in self._numbers and timed.dts >= self._start:
            number, start = self._numbers[timed.track], self._start
            packets = self._recoded(timed) if timed.track in self._recoders else [timed]
            self._muxer.write(replace(p, track=number, pts=p.pts - start, dts=p.dts - start) for p in packets)

    def _as_opus(self, number: int, track: Track) -> Track:
        opus = replace(STEREO, codec="opus", language=track.language)
        self._recoders[number] = av.CodecContext.create(track.codec, "r"), SoundEncoder(number, opus)
        return opus

    def _recoded(self, timed: TimedPacket) -> list[TimedPacket]:
        decoder, encoder = self._recoders[timed.track]
        try:
            frames = decoder.decode(packet_of(timed.data))
        except av.FFmpegError:
            return []
        packets = []
        for frame in frames:
            for unit in encoder.encode(frame, float(timed.pts * TICK)):
                pts = round(unit.position_s / TICK)
                if pts > self._last_pts.get(unit.track, self._start):
                    self._last_pts[unit.track] = pts
                    packets.append(
                        TimedPacket(unit.track, pts, pts, round(unit.duration_s / TICK), unit.data)
                    )
        return packets


async def serve(messages: AsyncIterator[Any], send: Send) -> None:
    """Takes the settings and then batches of packets, until the tracks change or the session fails."""
    try:
        await _publish(messages)
    except av.FFmpegError as error:
        send(cause_of(error))


async def _publish(messages: AsyncIterator[Any]) -> None:
    settings, timeout_s = await anext(messages)
    session = None
    async for layout, packets in messages:
        signal.setitimer(signal.ITIMER_REAL, timeout_s)  # ends us even inside FFmpeg, with the daemon gone
        if session and session.tracks != layout.tracks:
            return
        for timed in packets:
            if session is None and timed.track == VIDEO and timed.key:
                session = RtspSession(settings, layout, timed, timeout_s)
            if session:
                session.send(timed)
