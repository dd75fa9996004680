"""Brings a stream's sound and subtitles to the evidence on speech."""

from collections.abc import Hashable
from contextlib import suppress

import av

from filterd.analysis.speech import Hearing, SpeechEvidence
from filterd.ingest.av_values import stream_of
from filterd.ingest.cue_text import TEXT_CODECS, codec_of, plain_text
from filterd.ingest.sound import Downmixer, SoundClock, decoded
from filterd.ingest.source import Chunk

MOST_TRACKS = 64
_USUAL_CUE_S = 5.0


class Listener:
    """Listens to the first `most_tracks` of a source's sound, and reads all of its text subtitles.

    It leaves a `Hearing` in the memo of each chunk that it listens to. A gate passes no other.
    """

    def __init__(self, speech: SpeechEvidence) -> None:
        self.most_tracks = MOST_TRACKS
        self._speech = speech
        self._tracks: object = None
        self._heard: dict[Hashable, tuple[SoundClock, Downmixer]] = {}
        self._voice = Downmixer()

    def take(self, chunk: Chunk) -> None:
        if (packet := chunk.packet) is None or chunk.tracks is None:
            return
        if chunk.tracks is not self._tracks:
            self._tracks = chunk.tracks
            sounds = [
                each for each in chunk.tracks.sides if isinstance(each, av.AudioStream) and each.codec_context
            ]
            self._heard = {
                each: self._heard.get(each) or (SoundClock(), Downmixer())
                for each in sounds[: self.most_tracks]
            }
        stream = stream_of(packet)
        if isinstance(stream, av.AudioStream) and stream in self._heard:
            clock, downmixer = self._heard[stream]
            frames = decoded(stream.codec_context, packet, chunk.memo) or []
            chunk.memo[Hearing] = self._hear(downmixer, frames, clock.place(packet, chunk.position_s, frames))
        elif stream.type == "subtitle" and (codec := codec_of(stream)) in TEXT_CODECS:
            duration_s = float((packet.duration or 0) * (packet.time_base or 0)) or _USUAL_CUE_S
            text = plain_text(codec, bytes(packet)).decode(errors="replace")
            self._speech.read(chunk.position_s, chunk.position_s + duration_s, text)

    def take_frame(self, frame: av.AudioFrame, position_s: float) -> Hearing | None:
        """Takes sound that has no packets."""
        return self._hear(self._voice, [frame], position_s)

    def _hear(self, downmixer: Downmixer, frames: list[av.AudioFrame], position_s: float) -> Hearing | None:
        with suppress(av.FFmpegError, ValueError):
            return self._speech.hear(downmixer, position_s, downmixer.convert(frames)) if frames else None
        return None
