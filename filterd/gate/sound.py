"""Sound as the output carries it: copied if it can be, else encoded again."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import av

from filterd.core.picture import Memo
from filterd.gate import adts
from filterd.gate.items import MediaPacket, Track
from filterd.gate.plan import OutputFormat
from filterd.gate.silence import SELF_DESCRIBING, silence
from filterd.gate.sound_encoder import SoundEncoder, channels_of, framed
from filterd.ingest.sound import SoundClock, decoded

_ENCODED_LAYOUTS = {0: "stereo", 1: "mono", 2: "stereo", 3: "5.1", 4: "5.1", 5: "5.1", 6: "5.1"}
_MAX_FLAC_CHANNELS = 8
_WITH_HEADER = ("flac", "alac", "opus", "vorbis")
_ONLY_COPIED = ("dts", "vorbis")


def coding_of(track: Track) -> Track:
    """Returns the track without what merely describes it: its language, title and disposition."""
    return replace(track, language=None, disposition=0, title=None)


class SoundReader:
    """Decodes a sound track of the source. Only that tells whether a packet is whole, and what it holds.

    `copied` is the coding of the latest packet, or None if the output cannot take that as it is.
    """

    def __init__(self, stream: av.AudioStream, output: OutputFormat) -> None:
        self.stream, self._decoder, self._output = stream, stream.codec_context, output
        self._codec, self._header = self._decoder.codec.canonical_name, self._decoder.extradata
        self.failures = 0
        self._state: tuple[object, ...] = ()
        self._clock = SoundClock()
        # A transport stream states AAC's layout only in its packets.
        unseen = self._codec == "aac" and not self._header and self._decoder.layout.name in adts.LAYOUTS
        self._note(self._decoder.layout.name if unseen else adts.plain_layout(b"", self._header))

    @property
    def coding(self) -> Track:
        """The best coding that the output can give this track."""
        return self.copied or self.encoded

    @property
    def encoded(self) -> Track:
        decoder, codecs = self._decoder, self._output.audio
        exact = decoder.codec.lossless
        layout = _ENCODED_LAYOUTS.get(decoder.channels, "7.1")
        if exact and "flac" in codecs and decoder.sample_rate and decoder.channels <= _MAX_FLAC_CHANNELS:
            depth = "s16" if decoder.format and decoder.format.bits <= 16 else "s32"
            return Track("audio", "flac", None, decoder.sample_rate, layout, sample_format=depth)
        rate = decoder.sample_rate if codecs[0] == "aac" and decoder.sample_rate in adts.RATES else 48000
        return Track("audio", codecs[0], None, rate, layout)

    def decode(
        self, packet: av.Packet[Any], position_s: float, memo: Memo
    ) -> tuple[list[av.AudioFrame], float]:
        """Returns a packet's sound and its position."""
        if (frames := decoded(self._decoder, packet, memo)) is None:
            frames = []  # a damaged packet costs only its own moment of sound
            self.failures += 1
        if frames:
            self._note(adts.plain_layout(bytes(packet), self._header) if self._codec == "aac" else "")
        return frames, self._clock.place(packet, position_s, frames)

    def _note(self, aac_layout: str) -> None:
        decoder = self._decoder
        if self._state != (state := (aac_layout, decoder.sample_rate, decoder.channels)):
            self._state, self.copied = state, self._copied(aac_layout)

    def _copied(self, aac_layout: str) -> Track | None:
        decoder, codec = self._decoder, self._codec
        if codec not in self._output.audio or not (decoder.channels and decoder.format):
            return None
        if codec == "aac":
            fits = aac_layout and av.AudioLayout(aac_layout).nb_channels == decoder.channels
            plain = fits and decoder.profile in ("LC", None)
            track = Track("audio", codec, None, decoder.sample_rate, aac_layout) if plain else None
        else:
            layout = decoder.layout.name
            layout = av.AudioLayout(f"{decoder.channels}c").name if layout.endswith("channels") else layout
            layout = layout.removesuffix("(side)") if codec == "opus" else layout
            header = self._header if codec in _WITH_HEADER else None
            track = Track(
                "audio", codec, None, decoder.sample_rate, layout, header, 0, None, decoder.format.name
            )
        with suppress(ValueError):
            return track if track and silence(track) else None
        return None


class SoundTrack:
    """One sound track of the output. Its source may change, and its coding stays."""

    def __init__(self, number: int, track: Track) -> None:
        self.track, self._number, self._coding = track, number, coding_of(track)
        self.has_encoded = False
        self._encoder = SoundEncoder(number, track)

    def copies(self, coding: Track | None) -> bool:
        own = self._coding
        if coding and own.codec in SELF_DESCRIBING:
            return (coding.codec, coding.rate) == (own.codec, own.rate)
        return coding == own

    def write(
        self, packet: av.Packet[Any], coding: Track | None, frames: list[av.AudioFrame], position_s: float
    ) -> list[MediaPacket]:
        if self.copies(coding):
            duration_s = sum(frame.samples / frame.sample_rate for frame in frames)
            return [
                *self.finish(),
                MediaPacket(self._number, position_s, duration_s, framed(self.track, bytes(packet))),
            ]
        packets = []
        self.has_encoded = True
        for frame in frames if can_encode(self.track) else ():
            with suppress(av.FFmpegError):
                packets += self._encoder.encode(frame, position_s)
            position_s += frame.samples / frame.sample_rate
        return packets

    def finish(self) -> list[MediaPacket]:
        return self._encoder.finish()


def can_encode(track: Track) -> bool:
    return track.codec not in _ONLY_COPIED and (track.codec != "eac3" or channels_of(track) <= 6)
