"""One connection's gate. It has no clock: only the judge's progress lets anything out."""

import math
from typing import Literal, Protocol

import av

from filterd.events import UNJUDGED
from filterd.gate.companions import Companions
from filterd.gate.hold import Hold
from filterd.gate.items import Item, Layout
from filterd.gate.plan import Target
from filterd.gate.sound import STEREO, Sound, SoundEncoder
from filterd.gate.splicer import Splicer
from filterd.gate.subtitles import Subtitles, carried_as
from filterd.ingest.source import Chunk, Source

MAX_TRACKS = 64
ALLOW = "allow"


class Judge(Protocol):
    """The part of an Analyzer that the gate relies on."""

    @property
    def judged_until(self) -> float: ...

    def reason_at(self, position_s: float) -> str | None: ...


class Gate:
    """Takes each chunk once the judge has seen its pictures. Without a `source`, chunks have no packets.

    `override` replaces the verdict on whatever leaves while it is set: `ALLOW`, or a reason to block.
    `left_out` names the source's tracks that the target cannot carry.
    """

    def __init__(
        self,
        source: Source | None,
        judge: Judge,
        target: Target,
        delay_s: float = 0.0,
        mode: Literal["hold", "react", "monitor"] = "hold",
    ) -> None:
        self.override: str | None = None
        self.left_out: list[str] = []
        self._judge, self._delay_s, self._mode = judge, delay_s, mode
        self._video_index = source.video.index if source else None
        self._readers: dict[int, Sound | Subtitles] = {}
        if source:
            self._open_tracks(source, target)
        self._voice = None if source else SoundEncoder(1, STEREO)
        self._tracks = tuple(reader.track for reader in self._readers.values()) if source else (STEREO,)
        self._hold = Hold(source.video if source else None, target)
        self._splicer = Splicer(self._hold, target, self._reason_at)
        self._companions = Companions(self._tracks, self._reason_at)
        self._live, self._reached_s = target.live, 0.0
        self._announced = False
        self._keyless = False  # video has come, but neither a key nor a picture

    @property
    def holds_pictures(self) -> bool:
        return bool(self._hold.pictures)

    def feed(self, chunk: Chunk) -> list[Item]:
        hold, packet = self._hold, chunk.packet
        if packet is not None and packet.stream_index == self._video_index:
            if packet.is_keyframe and self._keyless:  # the source starts its positions again here
                self._companions = Companions(self._tracks, self._reason_at)
            self._keyless = not (packet.is_keyframe or self._announced)
            hold.add_packet(packet, chunk.position_s, chunk.lost)
        elif packet is not None:
            reader = self._readers.get(packet.stream_index)
            for unit in reader.read(packet, chunk.position_s) if reader else ():
                self._companions.add(unit)
            return []
        self._reached_s = max(self._reached_s, chunk.position_s)
        fills = chunk.lost and not self._live  # live, the playout fills whatever time stays empty
        for picture in chunk.pictures:
            if fills:
                hold.add_gap(picture.position_s)
            hold.add_picture(picture)
        if fills and packet is None:
            hold.add_gap(self._reached_s)
        return self.advance(hold.newest_s)

    def hear(self, frame: av.AudioFrame, position_s: float) -> None:
        """Takes the sound that goes with pictures that have no packets."""
        assert self._voice
        for unit in self._voice.encode(frame, position_s):
            self._companions.add(unit)

    def advance(self, newest_s: float) -> list[Item]:
        """Lets out what is due when the stream has got this far, perhaps on a later connection."""
        until_s = newest_s if self._hold.crowded else newest_s - self._delay_s
        if self._mode == "hold":
            until_s = min(until_s, math.nextafter(self._judge.judged_until, -math.inf))
        return self._release(until_s)

    def finish(self) -> list[Item]:
        """Empties the hold. What is still unjudged is covered."""
        for reader in self._readers.values():
            for unit in reader.finish():
                self._companions.add(unit)
        items = self._release(math.inf)
        for unit in self._splicer.end_run():
            items += [*self._companions.before(unit), unit]
        return [*items, *self._companions.release(math.inf)]

    def _release(self, until_s: float) -> list[Item]:
        items: list[Item] = []
        if not self._announced and self._hold.pictures:
            self._announced, first = True, self._hold.pictures[0]
            items.append(Layout(first.shape, self._tracks, first.duration_s))
        for video in self._splicer.release(until_s):
            items += [*self._companions.before(video), video]
        return items

    def _reason_at(self, position_s: float) -> str | None:
        if self.override:
            return None if self.override == ALLOW else self.override
        if self._mode == "monitor":
            return None
        if self._mode == "hold" and position_s >= self._judge.judged_until:
            return UNJUDGED
        return self._judge.reason_at(position_s)

    def _open_tracks(self, source: Source, target: Target) -> None:
        streams = source.container.streams
        for stream in (*streams.audio, *streams.subtitles):
            number = len(self._readers) + 1
            room = number <= MAX_TRACKS
            if room and isinstance(stream, av.AudioStream) and stream.codec_context:
                self._readers[stream.index] = Sound(number, stream, target)
            elif room and stream.type == "subtitle" and (codec := carried_as(stream, target)):
                self._readers[stream.index] = Subtitles(number, stream, codec)
            else:
                name = stream.codec_context.codec.canonical_name if stream.codec_context else "unknown codec"
                self.left_out.append(f"{stream.type} track {stream.index} ({name})")
