"""One connection's gate. It has no clock: only the judge's progress lets anything out."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal, Protocol

import av

from filterd.analysis.speech import Hearing
from filterd.core.events import UNJUDGED
from filterd.gate.hold import Hold
from filterd.gate.items import CoveredPicture, GateItem, MediaPacket, Track, TrackLayout
from filterd.gate.muting import Muting
from filterd.gate.plan import OutputFormat
from filterd.gate.side_track_hold import SideTrackHold
from filterd.gate.side_tracks import NewTracks, SideTracks
from filterd.gate.sound_encoder import STEREO, SoundEncoder
from filterd.gate.splicer import Splicer
from filterd.ingest.source import Chunk, Source
from filterd.policy.mutes import MuteRecord

ALLOW = "allow"


class VerdictSource(Protocol):
    """The part of a judge that the gate relies on."""

    @property
    def judged_until(self) -> float: ...

    def reason_at(self, position_s: float) -> str | None: ...

    @property
    def mute_records(self) -> Sequence[MuteRecord]: ...


class Gate:
    """Holds one connection's packets, and lets out those whose pictures were judged and allowed.

    It takes each chunk once the judge has seen its pictures. Without a `source`, chunks have no packets.
    `override` replaces the verdict on whatever leaves while it is set: `ALLOW`, or a reason to block.
    `sides` can be given if the source has been surveyed.
    """

    def __init__(
        self,
        source: Source | None,
        judge: VerdictSource,
        output_format: OutputFormat,
        delay_s: float = 0.0,
        mode: Literal["hold", "react", "monitor"] = "hold",
        sides: SideTracks | None = None,
    ) -> None:
        self.override: str | None = None
        self._judge, self.delay_s, self.mode = judge, delay_s, mode
        self._muting = Muting(
            lambda: () if self.override == ALLOW or self.mode == "monitor" else judge.mute_records
        )
        self._sides = sides or (source and SideTracks(source.demuxer, output_format))
        self._voice = None if source else SoundEncoder(1, STEREO)
        self._hold = Hold(output_format)
        self._splicer = Splicer(self._hold, output_format, self._reason_at)
        self._side_hold = SideTrackHold(self._tracks, self._reason_at, self._muting)
        self._live, self._reached_s = output_format.live, 0.0
        self._layout: TrackLayout | None = None
        self._keyed = False
        self._keyless = False  # video has come, but neither a key nor a picture

    @property
    def holds_pictures(self) -> bool:
        return bool(self._hold.pictures)

    def feed(self, chunk: Chunk) -> list[GateItem]:
        hold, packet = self._hold, chunk.packet
        if packet is not None and chunk.tracks:
            if not chunk.is_video:
                hearing = chunk.memo.get(Hearing)
                for unit in (
                    self._sides.read(packet, chunk.position_s, chunk.tracks, chunk.memo)
                    if self._sides
                    else ()
                ):
                    self._side_hold.add(unit, hearing)
                return []
            if packet.is_keyframe and self._keyless:  # the source starts its positions again here
                self._side_hold = SideTrackHold(self._tracks, self._reason_at, self._muting)
            self._keyed |= packet.is_keyframe
            self._keyless = not (self._keyed or self._layout)
            hold.follow(chunk.tracks)
            hold.add_packet(packet, chunk.position_s, chunk.lost)
        self._reached_s = max(self._reached_s, chunk.position_s)
        fills = chunk.lost and not self._live  # live, the playout fills whatever time stays empty
        for picture in chunk.pictures:
            if fills:
                hold.add_gap(picture.position_s)
            hold.add_picture(picture)
        if fills and packet is None:
            hold.add_gap(self._reached_s)
        return self.advance(hold.newest_s)

    def feed_sound(self, frame: av.AudioFrame, position_s: float, hearing: Hearing | None = None) -> None:
        """Takes the sound that goes with pictures that have no packets."""
        assert self._voice
        for unit in self._voice.encode(frame, position_s):
            self._side_hold.add(unit, hearing)

    def advance(self, newest_s: float) -> list[GateItem]:
        """Lets out what is due when the stream has got this far, perhaps on a later connection."""
        until_s = newest_s if self._hold.crowded else newest_s - self.delay_s
        if self.mode == "hold":
            until_s = min(until_s, math.nextafter(self._judge.judged_until, -math.inf))
        return self._release(until_s)

    def finish(self) -> list[GateItem]:
        """Empties the hold. What is still unjudged is covered."""
        for unit in self._sides.finish() if self._sides else ():
            self._side_hold.add(unit)
        items = [*self._release(math.inf), *self._accompanied(self._splicer.end_run())]
        return [*items, *self._announced(self._side_hold.release(math.inf))]

    @property
    def _tracks(self) -> tuple[Track, ...]:
        return self._sides.tracks if self._sides else (STEREO,)

    def _release(self, until_s: float) -> list[GateItem]:
        items: list[GateItem] = []
        if not self._layout and self._hold.pictures:
            first = self._hold.pictures[0]
            self._layout = TrackLayout(first.video_format, self._side_hold.first_tracks, first.duration_s)
            items.append(self._layout)
        return items + self._accompanied(self._splicer.release(until_s))

    def _accompanied(self, videos: Iterable[MediaPacket | CoveredPicture]) -> list[GateItem]:
        items: list[GateItem] = []
        for video in videos:
            items += self._announced(self._side_hold.before(video))
            codec = self._layout.video_format.codec if self._layout else ""
            items.append(self._muting.video(video, codec) if isinstance(video, MediaPacket) else video)
        return items

    def _announced(self, sides: Iterable[MediaPacket | NewTracks]) -> list[GateItem]:
        layout = self._layout
        return [
            side if isinstance(side, MediaPacket) else replace(layout, tracks=side.tracks, continues=True)
            for side in sides
            if layout
        ]

    def _reason_at(self, position_s: float) -> str | None:
        if self.override:
            return None if self.override == ALLOW else self.override
        if self.mode == "monitor":
            return None
        if self.mode == "hold" and position_s >= self._judge.judged_until:
            return UNJUDGED
        return self._judge.reason_at(position_s)
