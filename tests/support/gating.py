"""Drives the gate as a worker does, and collects the transport stream that a viewer would get."""

import io
import math
from dataclasses import dataclass
from pathlib import Path

from filterd.gate.gate import Gate
from filterd.gate.items import TrackLayout
from filterd.gate.mux import TransportStream
from filterd.gate.plan import OutputFormat
from filterd.gate.playout import Playout
from filterd.ingest.address import Address
from filterd.ingest.source import Source, read_pictures
from filterd.offline.censor import censor
from tests.support.engines import NOON
from tests.support.numbered import Seen, numbers, watch


class MarkerJudge:
    """A cheap stand-in for the Analyzer. It knows the face by its grey margin, and tells `lag_s` later."""

    def __init__(self, lag_s=0.5):
        self.judged_until = 0.0
        self._lag_s = lag_s
        self.spans = []
        self._open = False

    def feed(self, picture, now):
        red, _, blue = picture.rgb(16, 9)[0, 0].astype(int)
        marked = blue - red < 90
        if marked and not self._open:
            self.spans.append([picture.position_s, math.inf])
        elif self._open and not marked:
            self.spans[-1][1] = picture.position_s
        self._open = marked
        self.judged_until = max(self.judged_until, picture.position_s - self._lag_s)

    def interrupt(self):
        pass

    def finish(self):
        self.judged_until = math.inf

    def reason_at(self, position_s):
        known = position_s < self.judged_until
        return "marker" if known and any(start <= position_s < end for start, end in self.spans) else None


def gated(path, judge, target=OutputFormat(), start_s=0.0, tamper=iter, **options):  # noqa: B008
    """The items of one connection. `tamper` stands between the source's chunks and their readers."""
    with Source(Address.of(path), start_s) as source:
        gate = Gate(source, judge, target, **options)
        for chunk in tamper(source.chunks()):
            if chunk.lost:
                judge.interrupt()
            for picture in chunk.pictures:
                judge.feed(picture, NOON)
            yield from gate.feed(chunk)
        judge.finish()
        yield from gate.finish()


def broadcast(items):
    """A file object with the transport stream. A number among the items is that many idle seconds."""
    items = iter(items)
    playout = Playout(next(items), live=True, start_s=10)
    stream = TransportStream(playout.layout)
    slices, version = [], 0
    for item in items:
        if isinstance(item, TrackLayout):
            tracks = playout.layout.tracks
            playout.connect(item)
            if playout.layout.tracks != tracks:
                slices += stream.close()
                stream = TransportStream(playout.layout, version := version + 1)
        else:
            slices += stream.mux(
                playout.idle("unjudged", item) if isinstance(item, float) else playout.play([item])
            )
    return io.BytesIO(b"".join(piece.data for piece in [*slices, *stream.close()]))


@dataclass(frozen=True)
class Score:
    leaked: set[int]
    longest_wait_s: float
    seen: list[Seen]
    source: Path


def score(clip, seed, folder, judge):
    """Gates a clip, live for odd seeds and to a file for even ones, from a container that the seed picks.

    Leaks are counted against the inserted frames. The wait runs from the end of a span that was reported.
    """
    suffix = ".mkv" if clip.kind == "vp9" else (".ts", ".mp4", ".mkv")[seed % 3]
    path = clip.write(folder / f"in{suffix}")
    if seed % 2:
        seen = watch(broadcast(gated(path, judge)))
    else:
        with Source(Address.of(path)) as source:
            censor(source, judge, folder / "out.mp4")
        seen = watch(folder / "out.mp4")
    shown = set(numbers(seen))
    waited = longest = 0
    for number, picture in enumerate(read_pictures(path)):
        waited = 0 if number in shown or judge.reason_at(picture.position_s) else waited + 1
        longest = max(longest, waited)
    return Score(shown & clip.inserted, longest / clip.fps, seen, path)
