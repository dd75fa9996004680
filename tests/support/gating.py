"""Drives the gate as a worker does, and collects the transport stream that a viewer would get."""

import io
from dataclasses import dataclass
from pathlib import Path

from filterd.analysis.costs import StageCosts
from filterd.analysis.evidence import Evidence, EvidenceKind
from filterd.analysis.observations import Finding, Observation, Rank
from filterd.analysis.observer import Observer
from filterd.engine.analyzer import Analyzer
from filterd.gate.gate import Gate
from filterd.gate.items import TrackLayout
from filterd.gate.mux import TransportStream
from filterd.gate.plan import OutputFormat
from filterd.gate.playout import Playout
from filterd.ingest.address import Address
from filterd.ingest.source import Source, read_pictures
from filterd.offline.censor import censor, gated_items
from filterd.policy.policy import compile_policy
from filterd.policy.settings import PolicySettings
from tests.support.numbered import Seen, numbers, watch

_MARKER = Finding(Rank.DETECTOR, "marker", 1.0)


class MarkerEvidence(Evidence):
    """A cheap stand-in for the detector. It knows the face by its grey margin, and decides `lag_s` later."""

    def __init__(self, lag_s):
        self._lag_s = lag_s
        self._decided_s = self._marked_since_s = None

    def step(self, frame):
        red, _, blue = frame.picture.rgb(16, 9)[0, 0].astype(int)
        self._decided_s = frame.position_s - self._lag_s
        if blue - red >= 90:
            return self.finish(frame.position_s)
        if self._marked_since_s is None:
            self._marked_since_s = frame.position_s
        return [Observation(each, _MARKER, self._marked_since_s) for each in self.interests]

    def finish(self, end_s):
        since_s, self._marked_since_s = self._marked_since_s, None
        return [Observation(each, _MARKER, since_s, end_s) for each in self.interests if since_s is not None]

    def decided_until(self, interest):
        return self._decided_s


def marker_analyzer(lag_s=0.5, block=("marker",)):
    """The real Analyzer, with the marker as its only evidence."""
    kinds = [EvidenceKind("marker", {"marker": None}, lag_s, lambda _: MarkerEvidence(lag_s))]
    policy = compile_policy("marked", PolicySettings(block=block), "normal", kinds)
    return Analyzer(Observer(kinds, StageCosts()), policy)


def gated(path, analyzer, output_format=OutputFormat(), start_s=0.0, tamper=iter, **options):  # noqa: B008
    """The items of one connection. `tamper` stands between the source's chunks and their readers."""
    with Source(Address.of(path), start_s) as source:
        gate = Gate(source, analyzer.judge, output_format, **options)
        yield from gated_items(tamper(source.chunks()), analyzer, gate)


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


def score(clip, seed, folder, analyzer):
    """Gates a clip, live for odd seeds and to a file for even ones, from a container that the seed picks.

    Leaks are counted against the inserted frames. The wait runs from the end of a span that was reported.
    """
    suffix = ".mkv" if clip.kind == "vp9" else (".ts", ".mp4", ".mkv")[seed % 3]
    path = clip.write(folder / f"in{suffix}")
    if seed % 2:
        seen = watch(broadcast(gated(path, analyzer)))
    else:
        with Source(Address.of(path)) as source:
            censor(source, analyzer, folder / "out.mp4")
        seen = watch(folder / "out.mp4")
    shown = set(numbers(seen))
    waited = longest = 0
    for number, picture in enumerate(read_pictures(path)):
        waited = 0 if number in shown or analyzer.judge.reason_at(picture.position_s) else waited + 1
        longest = max(longest, waited)
    return Score(shown & clip.inserted, longest / clip.fps, seen, path)
