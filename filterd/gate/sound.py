"""Sound as the output carries it: copied if it can be, else encoded again; and its silence."""

from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from typing import Any, cast

import av
from av.audio.codeccontext import AudioCodecContext

from filterd.gate.items import Track, Unit
from filterd.gate.plan import Target

ENCODERS = {"mp3": "libmp3lame", "opus": "libopus"}
_AAC_RATES = (96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000)
_LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1"}
_MAX_DRIFT_S = 0.06
STEREO = Track("audio", "aac", rate=48000, layout="stereo")


def _open_encoder(track: Track) -> AudioCodecContext:
    encoder = cast(AudioCodecContext, av.CodecContext.create(ENCODERS.get(track.codec, track.codec), "w"))
    encoder.sample_rate, encoder.layout = track.rate, track.layout
    encoder.format = (encoder.codec.audio_formats or [])[0]
    encoder.bit_rate = 64_000 * min(encoder.layout.nb_channels, 6)
    encoder.options = {"aac": {"aac_coder": "fast"}, "mp3": {"reservoir": "0"}}.get(track.codec, {})
    encoder.open()
    return encoder


def _framed(track: Track, data: bytes) -> bytes:
    """Gives AAC the ADTS header (ISO/IEC 13818-7) that it has in a transport stream and lacks elsewhere."""
    if track.codec != "aac" or (len(data) > 7 and data[0] == 0xFF and data[1] & 0xF6 == 0xF0):
        return data
    channels = av.AudioLayout(track.layout).nb_channels
    fields = _AAC_RATES.index(track.rate) << 34 | channels << 30 | (len(data) + 7) % 8192 << 13
    return (0xFFF1_4000_001F_FC | fields).to_bytes(7) + data


def without_header(adts: bytes) -> bytes:
    has_checksum = not adts[1] & 1
    return adts[9 if has_checksum else 7 :]


@lru_cache(maxsize=32)
def silence(track: Track) -> tuple[bytes, float]:
    """A silent packet that can be repeated, and how long it lasts."""
    encoder = _open_encoder(track)
    frame = av.AudioFrame(encoder.format.name, track.layout, 6 * encoder.frame_size)
    frame.sample_rate = track.rate
    for plane in frame.planes:
        plane.update(bytes(plane.buffer_size))
    return _framed(track, bytes(encoder.encode(frame)[2])), encoder.frame_size / track.rate


class SoundEncoder:
    def __init__(self, number: int, track: Track) -> None:
        self._number, self._track = number, track
        self._encoder = _open_encoder(track)
        self._resampler = av.AudioResampler()
        self._takes: tuple[object, ...] = ()
        self._samples = 0
        self._start_s: float | None = None

    def encode(self, frame: av.AudioFrame | None, position_s: float = 0.0) -> list[Unit]:
        """None gives up what is still inside."""
        rate = self._track.rate
        packets = self._encode(frame, position_s) if frame else self._encoder.encode(None)
        return [
            Unit(
                self._number,
                (self._start_s or 0) + (packet.pts or 0) / rate,
                self._encoder.frame_size / rate,
                _framed(self._track, bytes(packet)),
            )
            for packet in packets
        ]

    def _encode(self, frame: av.AudioFrame, position_s: float) -> list["av.Packet[Any]"]:
        encoder, rate = self._encoder, self._track.rate
        if self._takes != (takes := (frame.format.name, frame.layout.name, frame.sample_rate)):
            self._takes, self._resampler = takes, av.AudioResampler(encoder.format, encoder.layout, rate)
        start_s = position_s - self._samples / rate
        if self._start_s is None or abs(start_s - self._start_s) > _MAX_DRIFT_S:
            self._start_s = start_s
        frame.pts = None
        packets = []
        for resampled in self._resampler.resample(frame):
            resampled.pts, resampled.time_base = self._samples, Fraction(1, rate)
            self._samples += resampled.samples
            packets += encoder.encode(resampled)
        return packets


class Sound:
    """One of the source's audio tracks."""

    def __init__(self, number: int, stream: av.AudioStream, target: Target) -> None:
        self._number, self._decoder = number, stream.codec_context
        decoder = self._decoder
        codec, rate, layout = (
            decoder.codec.canonical_name,
            decoder.sample_rate,
            _LAYOUTS.get(decoder.channels),
        )
        # Silence can be spliced in only where our own encoder makes packets of the same kind.
        copied = codec in target.audio and codec != "opus" and layout and rate in _AAC_RATES
        copied = copied and (decoder.profile in ("LC", None) if codec == "aac" else rate >= 32000)
        if not copied:
            codec = target.audio[0]
            rate = rate if codec == "aac" and rate in _AAC_RATES else 48000
            layout = layout if decoder.channels == 1 or not target.live else None
        disposition = stream.disposition.value
        self.track = Track("audio", codec, stream.language, rate, layout or "stereo", None, disposition)
        self._encoder = None if copied else SoundEncoder(number, self.track)

    def read(self, packet: "av.Packet[Any]", position_s: float) -> list[Unit]:
        if self._encoder is None:
            return [
                Unit(self._number, position_s, silence(self.track)[1], _framed(self.track, bytes(packet)))
            ]
        units = []
        with suppress(av.FFmpegError):  # a damaged packet costs only its own moment of sound
            for frame in self._decoder.decode(packet):
                units += self._encoder.encode(frame, position_s)
                position_s += frame.samples / frame.sample_rate
        return units

    def finish(self) -> list[Unit]:
        return self._encoder.encode(None) if self._encoder else []
