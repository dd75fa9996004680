"""Chooses among what an HLS master playlist offers, and keeps its separate sound in step with the video."""

from collections.abc import Iterator
from typing import Any

import av
from av.stream import Disposition

from filterd.core.errors import SourceError, UntrustedError
from filterd.ingest.hls.playlist import HlsPlaylist, Rendition, Variant
from filterd.ingest.hls.segments import HlsClient, SegmentRuns
from filterd.ingest.parts import SourcePart, segment_parts

_MAX_SOUNDS = 16
_MAX_TRIED = 4
_MAX_NESTING = 3
_JUMP_S = 1.0
_SAME_CLOCK_S = 60.0


def by_preference(variants: list[Variant], max_height: int | None) -> list[Variant]:
    """Sorts variants: first the tallest that fit, then the least tall of those that must be scaled down."""

    def order(variant: Variant) -> tuple[bool, bool, int, bool, int]:
        too_tall = bool(max_height and variant.height > max_height)
        height = variant.height if too_tall else -variant.height
        return not variant.has_video, too_tall, height, "avc" not in variant.codecs, -variant.bandwidth

    return sorted(variants, key=order)


class Presentation:
    """The chosen variant of an HLS source: its segments and its sound.

    `own_sound` describes the sound that is in those segments.
    """

    def __init__(self, client: HlsClient, max_height: int | None) -> None:
        playlist = master = client.first_playlist()
        group = ""
        for _ in range(_MAX_NESTING):
            if playlist.variants:
                master = playlist
                group, playlist = _best_variant(client, master, max_height)
        self.video = SegmentRuns(client, playlist, master.variables)
        offered = [each for each in master.renditions if each.kind == "AUDIO" and each.group == group]
        offered.sort(key=lambda each: not each.default)
        self.own_sound = [each for each in offered if not each.url]
        self.sounds: list[SeparateSound] = []
        self._left_out = [
            f"the subtitles {each.name!r}, which have segments of their own"
            for each in master.renditions
            if each.kind == "SUBTITLES"
        ]
        for rendition in {
            each.url: each for each in offered if each.url and each.url != playlist.url
        }.values():
            try:
                if len(self.sounds) >= _MAX_SOUNDS:
                    raise SourceError(f"there are more than {_MAX_SOUNDS}")
                listed = client.playlist(rendition.url or "", master.variables)
                runs = SegmentRuns(client, listed, master.variables, self.video.behind_s)
                self.sounds.append(SeparateSound(rendition, runs))
            except UntrustedError:
                raise
            except SourceError as error:
                self._left_out.append(f"the sound {rendition.name!r} ({error})")

    @property
    def left_out(self) -> list[str]:
        lacking = (sound for sound in self.sounds if sound.runs.missing)
        return [
            *self._left_out,
            *(f"{s.runs.missing} segment(s) of the sound {s.rendition.name!r}" for s in lacking),
        ]


class PlayedTime:
    """How long a track has played, with the jumps of its clock closed up."""

    def __init__(self) -> None:
        self.stamp_s: float | None = None
        self.played_s = self._step_s = 0.0

    def advance(self, part: SourcePart, packet: av.Packet[Any]) -> None:
        if (ticks := packet.pts if packet.dts is None else packet.dts) is not None:
            stamp_s = part.seconds(packet, ticks)
            step_s = 0.0 if self.stamp_s is None else stamp_s - self.stamp_s
            self._step_s = step_s if 0 <= step_s < max(_JUMP_S, 2 * self._step_s) else self._step_s
            self.stamp_s, self.played_s = stamp_s, self.played_s + self._step_s


class SeparateSound:
    """A sound rendition with segments of its own. `part` is the one that its next packet comes from."""

    def __init__(self, rendition: Rendition, runs: SegmentRuns) -> None:
        self.rendition, self.runs = rendition, runs
        self._time, self._aligned = PlayedTime(), False
        self._packets = self._read()
        self._next = next(self._packets, None)
        if self._next is None:
            raise runs.failure or SourceError("it has no sound")
        self.part = self._next[0]

    def until(self, video: PlayedTime | None) -> Iterator[tuple[SourcePart, av.Packet[Any]]]:
        """Yields the packets up to where the video has got, or with None all that are left."""
        time = self._time
        if video and video.stamp_s is not None and time.stamp_s is not None:
            # Where both clocks agree they are believed, so that nothing adds up over many jumps.
            by_clock_s = video.played_s + time.stamp_s - video.stamp_s
            if abs(by_clock_s - time.played_s) < (_JUMP_S if self._aligned else _SAME_CLOCK_S):
                time.played_s = by_clock_s
            self._aligned = True
        while self._next and (video is None or time.played_s <= video.played_s):
            self.part = self._next[0]
            yield self._next
            self._next = next(self._packets, None)

    def _read(self) -> Iterator[tuple[SourcePart, av.Packet[Any]]]:
        for part in segment_parts(self.runs):
            sounds = part.container.streams.audio[:1]
            for stream in sounds:
                describe(stream, self.rendition)
            for packet in part.packets():
                if packet.stream in sounds:
                    self._time.advance(part, packet)
                    yield part, packet


def describe(stream: av.AudioStream, rendition: Rendition) -> None:
    """Gives a sound track the language, title and default flag of its rendition."""
    stream.metadata.update(
        {key: text for key, text in (("language", rendition.language), ("title", rendition.name)) if text}
    )
    stream.disposition = Disposition.default if rendition.default else Disposition(0)


def _best_variant(client: HlsClient, master: HlsPlaylist, max_height: int | None) -> tuple[str, HlsPlaylist]:
    """Returns the best variant's group of sound, and its playlist.

    If that cannot be had, the next best is tried.
    """
    *first_choices, last = by_preference(master.variants, max_height)[:_MAX_TRIED]
    for variant in first_choices:
        try:
            return variant.audio, client.playlist(variant.url, master.variables)
        except UntrustedError:
            raise
        except SourceError:
            continue
    return last.audio, client.playlist(last.url, master.variables)
