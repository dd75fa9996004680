"""Puts a programme's sound and subtitles into the output's tracks, which outlast the source's."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import av
from av.stream import Stream

from filterd.core.picture import Memo
from filterd.gate import adts
from filterd.gate.items import MediaPacket, Track
from filterd.gate.plan import OutputFormat
from filterd.gate.sound import SoundReader, SoundTrack, can_encode
from filterd.gate.sound_encoder import STEREO, channels_of
from filterd.gate.subtitles import Subtitles, carried_as
from filterd.ingest.av_values import stream_of, tags_of
from filterd.ingest.cue_text import codec_of
from filterd.ingest.demuxer import Demuxer, Tracks

MAX_TRACKS = 64
_MAX_NOTES = 256
_TOLERATED_FAILURES = 2  # a recording begins and ends in the middle of a packet
_STOCK_HANDLER = re.compile(r"(?i)handler|^ISO Media|^Core Media|^GPAC|^Mainconcept|^Bento4|^$")


class NewTracks(NamedTuple):
    """The output's tracks from this position on."""

    position_s: float
    tracks: tuple[Track, ...]


class SideTracks:
    """The output's sound and subtitle tracks, and the source's tracks that feed them.

    Live, a track is added or widened when the source needs it. A file's are settled by `survey`. `originals`
    has, by track number, the source's track whose very coding it has, and what keeps that open.
    """

    def __init__(self, demuxer: Demuxer, output: OutputFormat) -> None:
        self.left_out: dict[str, None] = {}
        self.originals: dict[int, tuple[Stream, Tracks]] = {}
        self._output = output
        self._tracks: list[Track] = []
        self._sounds: dict[int, SoundTrack] = {}
        self._numbers: dict[Stream, int] = {}
        self._readers: dict[Stream, SoundReader | Subtitles] = {}
        self._converted: dict[int, str] = {}
        self._followed: Tracks | None = None
        self._unheard: set[int] = set()  # tracks that were announced, with no word of their coding
        self._may_change = True
        self._follow(demuxer.tracks)
        if output.live and not self._sounds and demuxer.container_format in ("mpegts", "hls"):
            self._put(len(self._tracks) + 1, STEREO)  # players ignore sound that begins after they did
        self._may_change = output.live

    @property
    def tracks(self) -> tuple[Track, ...]:
        return tuple(self._tracks)

    @property
    def converted(self) -> list[str]:
        """The tracks that were not all copied as they are."""
        return [
            f"{name} to {self._tracks[number - 1].codec} {self._tracks[number - 1].layout}".strip()
            for number, name in sorted(self._converted.items())
        ]

    def survey(self, demuxer: Demuxer) -> None:
        """Reads a second opening of the source to its end, for every track and layout that is to come."""
        self._may_change = True
        try:
            self._survey(demuxer)
        finally:
            self._may_change, self._numbers, self._readers, self._followed = False, {}, {}, None

    def _survey(self, demuxer: Demuxer) -> None:
        headers: dict[Stream, object] = {}
        for packet, _, tracks, is_video, _ in demuxer.packets():
            if tracks is not self._followed and not is_video:
                self._follow(tracks)
                headers.clear()
            if isinstance(reader := self._readers.get(stream := stream_of(packet)), SoundReader):
                data = bytes(packet)
                header = adts.has_header(data) and (data[2], data[3] >> 6)
                if headers.get(stream) != header and reader.decode(packet, 0, {})[0]:
                    headers[stream] = header
                    self._fit(reader, tracks, begins=self._numbers[stream] in self._unheard)

    def read(
        self, packet: av.Packet[Any], position_s: float, tracks: Tracks, memo: Memo
    ) -> list[MediaPacket | NewTracks]:
        """Takes a packet of sound or subtitles, and returns the output's packets and any change of tracks."""
        before = self.tracks
        if tracks is not self._followed:
            self._follow(tracks)
        stream, ended, packets = stream_of(packet), [], []
        reader, number = self._readers.get(stream), self._numbers.get(stream, 0)
        if isinstance(reader, Subtitles):
            packets = reader.read(packet, position_s)
            if codec_of(stream) != reader.codec:
                self._converted[number] = name_of(stream)
        elif reader:
            frames, position_s = reader.decode(packet, position_s, memo)
            if reader.failures == _TOLERATED_FAILURES + 1:
                self._leave_out(f"some or all of {name_of(stream)}, which could not be decoded")
            if frames:
                ended = self._fit(reader, tracks) if self._may_change else []
                packets = self._sounds[number].write(packet, reader.copied, frames, position_s)
                if number not in self._converted and self._sounds[number].has_encoded:
                    self._converted[number] = name_of(stream)
        if self.tracks == before:
            return [*packets]
        ended = [each for each in ended if each.end_s <= position_s]
        return [*ended, NewTracks(position_s, self.tracks), *packets]

    def finish(self) -> list[MediaPacket]:
        return [each for sound in self._sounds.values() for each in sound.finish()]

    def _follow(self, tracks: Tracks) -> None:
        """Maps the source's tracks to the output's.

        A new track takes the place of one that has ended: in its language, or for sound in any.
        """
        self._followed = tracks
        self._numbers = {stream: n for stream, n in self._numbers.items() if stream in tracks.sides}
        self._readers = {stream: self._readers[stream] for stream in self._numbers}
        for match in (_same_language, _any_sound, None):
            for stream in (each for each in tracks.sides if each not in self._numbers):
                self._place(stream, tracks, match)

    def _place(self, stream: Stream, tracks: Tracks, match: Callable[[Track, Track], bool] | None) -> None:
        reader = None
        if isinstance(stream, av.AudioStream) and stream.codec_context:
            wanted = _described((reader := SoundReader(stream, self._output)).coding, stream)
        elif stream.type == "subtitle" and (carried := carried_as(stream, self._output)):
            wanted = _described(carried, stream)
        else:
            return self._leave_out(f"{name_of(stream)}, which the output cannot carry")
        if match:
            number = next((n for n, track in self._free() if match(track, wanted)), None)
        elif len(self._tracks) >= MAX_TRACKS:
            return self._leave_out(f"{name_of(stream)}, which is past the limit of {MAX_TRACKS}")
        elif not self._may_change:
            return self._leave_out(f"{name_of(stream)}, which begins after the output has")
        else:
            self._put(number := len(self._tracks) + 1, wanted)
            if not reader or reader.copied:
                self.originals[number] = stream, tracks
            elif not reader.stream.codec_context.channels:
                self._unheard.add(number)
        if number:
            self._numbers[stream] = number
            self._readers[stream] = reader or Subtitles(number, stream, wanted.codec)
        return None

    def _free(self) -> Iterator[tuple[int, Track]]:
        return ((n, track) for n, track in enumerate(self._tracks, 1) if n not in self._numbers.values())

    def _fit(self, reader: SoundReader, tracks: Tracks, begins: bool = False) -> list[MediaPacket]:
        """Gives its track a coding that loses no channel. Returns what the old encoder still held."""
        number = self._numbers[reader.stream]
        old = self._sounds[number]
        if not begins and old.copies(reader.copied):
            return []
        new = reader.coding
        if not begins:
            wider = channels_of(new) > channels_of(old.track)
            if not wider and can_encode(old.track):
                return []
            if not wider:
                new = replace(reader.encoded, layout="7.1" if channels_of(old.track) > 6 else "5.1")
            elif not can_encode(new):
                new = reader.encoded
        self._unheard.discard(number)
        self.originals.pop(number, None)
        if new == reader.copied:
            self.originals[number] = reader.stream, tracks
        self._put(
            number,
            replace(
                new, language=old.track.language, title=old.track.title, disposition=old.track.disposition
            ),
        )
        return old.finish()

    def _put(self, number: int, track: Track) -> None:
        self._tracks[number - 1 : number] = [track]
        if track.kind == "audio":
            self._sounds[number] = SoundTrack(number, track)

    def _leave_out(self, note: str) -> None:
        if len(self.left_out) < _MAX_NOTES:
            self.left_out[note] = None


def name_of(stream: Stream) -> str:
    codec = stream.codec_context.codec.canonical_name if stream.codec_context else "unknown codec"
    return f"{stream.type} track {stream.index} ({codec})"


def title_of(stream: Stream) -> str | None:
    """Returns a track's name. MP4 has two places for it, of which one mostly holds the name of a program."""
    tags = {key.lower(): text for key, text in tags_of(stream.metadata).items()}
    handler = tags.get("handler_name", "")
    return tags.get("title") or tags.get("name") or (None if _STOCK_HANDLER.search(handler) else handler)


def language_of(stream: Stream) -> str | None:
    """Returns a track's language, in the three letters of ISO 639-2 if it can.

    MPEG-TS and MP4 take only those, where playlists have tags like `pt-BR`.
    """
    if (language := stream.language) and not re.fullmatch(r"[a-z]{3}(,[a-z]{3})*", language):
        from langcodes import Language

        with suppress(LookupError, ValueError):
            return Language.get(language).to_alpha3()
    return language


def _described(track: Track, stream: Stream) -> Track:
    return replace(
        track, language=language_of(stream), title=title_of(stream), disposition=stream.disposition.value
    )


def _same_language(track: Track, new: Track) -> bool:
    return (track.kind, track.language) == (new.kind, new.language) and (
        new.kind == "audio" or track.codec == new.codec
    )


def _any_sound(track: Track, new: Track) -> bool:
    return track.kind == new.kind == "audio"
