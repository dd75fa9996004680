"""Drives the Analyzer over one recording."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from filterd.analysis.analyzer import Analyzer
from filterd.errors import SourceError
from filterd.events import Event, Verdict
from filterd.ingest.address import Address
from filterd.ingest.source import Source
from filterd.scan.tally import Tally

_PROGRESS_EVERY_S = 2.0


@dataclass(frozen=True, slots=True)
class Progress:
    """`share` is None where the length is unknown."""

    share: float | None


def judge(address: Address | bytes, new_analyzer: Callable[[], Analyzer]) -> Iterator[Event | Progress]:
    """The events of a recording, ending with its summary, also when it cannot be read.

    A player can switch to any video track of a file, so a block in any of them counts.
    """
    tally = Tally()
    try:
        with Source(address) as source:
            others = source.other_tracks
            yield from _judge_track(source, new_analyzer(), tally, main=True)
        for track in others:
            with Source(address, track=track) as source:
                yield from _judge_track(source, new_analyzer(), tally, main=False)
    except SourceError as error:
        tally.fail(str(error))
    yield tally.summary()


def _judge_track(source: Source, analyzer: Analyzer, tally: Tally, main: bool) -> Iterator[Event | Progress]:
    for item in _analyse(source, analyzer, tally):
        if isinstance(item, Progress):
            yield item
        elif main or isinstance(item, Verdict):
            tally.add(item)
            if main or (isinstance(item, Verdict) and item.verdict == "block"):
                yield item
    tally.end_track(analyzer.judged_until)


def _analyse(source: Source, analyzer: Analyzer, tally: Tally) -> Iterator[Event | Progress]:
    reported_s = reached_s = 0.0
    read_to_the_end = False
    try:
        for chunk in source.chunks():
            if chunk.lost:
                yield from analyzer.interrupt()
            for picture in chunk.pictures:
                yield from analyzer.feed(picture, datetime.now(UTC))
            read_to_the_end = chunk.packet is None
            if read_to_the_end and chunk.lost:
                yield from analyzer.interrupt()
            elif chunk.packet is not None and chunk.packet.stream_index == source.video.index:
                reached_s = max(reached_s, chunk.position_s)
            if source.end_s > reported_s + _PROGRESS_EVERY_S:
                reported_s = source.end_s
                yield Progress(min(1.0, reported_s / source.duration_s) if source.duration_s else None)
    except SourceError as error:
        tally.fail(str(error))
        if not read_to_the_end:
            reached_s = max(reached_s, source.duration_s or 0)
            yield from analyzer.interrupt()
    yield from analyzer.finish(reached_s)
