"""Encodes sound for one track of the output."""

from fractions import Fraction
from typing import cast

import av
from av.audio.codeccontext import AudioCodecContext

from filterd.gate.adts import with_header
from filterd.gate.items import MediaPacket, Track

ENCODERS = {"mp3": "libmp3lame", "opus": "libopus"}
STEREO = Track("audio", "aac", rate=48000, layout="stereo")
_OPTIONS = {"aac": {"aac_coder": "fast"}, "mp3": {"reservoir": "0"}}
_MAX_DRIFT_S = 0.06


def channels_of(track: Track) -> int:
    return av.AudioLayout(track.layout).nb_channels


def open_sound_encoder(track: Track) -> AudioCodecContext:
    encoder = cast(AudioCodecContext, av.CodecContext.create(ENCODERS.get(track.codec, track.codec), "w"))
    configure_encoder(encoder, track)
    encoder.open()
    return encoder


def configure_encoder(encoder: AudioCodecContext, track: Track) -> None:
    encoder.sample_rate, encoder.layout = track.rate, track.layout
    formats = [each.name for each in encoder.codec.audio_formats or ()]
    encoder.format = track.sample_format if track.sample_format in formats else formats[0]
    encoder.bit_rate = 64_000 * min(encoder.layout.nb_channels, 6)
    encoder.options = dict(_OPTIONS.get(track.codec, {}))
    if track.codec == "flac" and track.extradata:  # no block may be longer than its header says
        encoder.options["frame_size"] = str(int.from_bytes(track.extradata[2:4]))


def framed(track: Track, data: bytes) -> bytes:
    """Returns a packet's data as a `MediaPacket` holds it, which for AAC is with an ADTS header."""
    return with_header(data, track.rate, track.layout) if track.codec == "aac" else data


class SoundEncoder:
    """Resamples and encodes the sound of one track.

    It starts afresh after a gap, or the sound that it still holds would come out at a later position.
    """

    def __init__(self, number: int, track: Track) -> None:
        self._number, self._track = number, track
        self._encoder: AudioCodecContext | None = None
        self._resampler = av.AudioResampler()
        self._input_format: tuple[object, ...] = ()
        self._samples = 0
        self._start_s = 0.0

    def encode(self, frame: av.AudioFrame, position_s: float) -> list[MediaPacket]:
        rate = self._track.rate
        packets = (
            self.finish() if abs(self._start_s + self._samples / rate - position_s) > _MAX_DRIFT_S else []
        )
        if (encoder := self._encoder) is None:
            encoder = self._encoder = open_sound_encoder(self._track)
            self._start_s, self._samples, self._input_format = position_s, 0, ()
        if self._input_format != (takes := (frame.format.name, frame.layout.name, frame.sample_rate)):
            self._input_format, self._resampler = (
                takes,
                av.AudioResampler(encoder.format, encoder.layout, rate),
            )
        frame.pts = None
        for resampled in self._resampler.resample(frame):
            resampled.pts, resampled.time_base = self._samples, Fraction(1, rate)
            self._samples += resampled.samples
            packets += self._packets(encoder, resampled)
        return packets

    def finish(self) -> list[MediaPacket]:
        """Flushes the encoder, and returns the packets that it still held."""
        encoder, self._encoder = self._encoder, None
        return self._packets(encoder, None) if encoder else []

    def _packets(self, encoder: AudioCodecContext, frame: av.AudioFrame | None) -> list[MediaPacket]:
        rate = self._track.rate
        return [
            MediaPacket(
                self._number,
                self._start_s + (packet.pts or 0) / rate,
                (encoder.frame_size or packet.duration or 0) / rate,
                framed(self._track, bytes(packet)),
            )
            for packet in encoder.encode(frame)
            if packet.size
        ]
