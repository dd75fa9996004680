"""Judges recordings and files of pictures, from their first frame to their summary."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from filterd.core.errors import SourceError
from filterd.core.events import Event, Mute, Summary, Verdict
from filterd.core.timeline import TimelineSpan
from filterd.engine.analyzer import Analyzer
from filterd.ingest.address import Address
from filterd.ingest.media_input import MediaInput
from filterd.ingest.signatures import MediaKind
from filterd.ingest.source import Source
from filterd.ingest.stills import MAX_PICTURE_BYTES, PictureSequence, film_in, picture_sequences
from filterd.offline.tally import ScanTally
from filterd.processes.pool import in_parallel

CRASHED = "the decoder crashed on it"
_PROGRESS_EVERY_S = 2.0


@dataclass(frozen=True, slots=True)
class Progress:
    """How much of an input has been read. `share` is None where its length is unknown."""

    share: float | None


@dataclass(frozen=True, slots=True)
class ScanSpans:
    """The genres and blocks of one input, in order. They come just before its summary."""

    spans: tuple[TimelineSpan, ...]


ScanItem = Event | Progress | ScanSpans
_Reading = Callable[[Analyzer, ScanTally], Iterator[Event | Progress]]


def scan_all(
    addresses: Collection[Address], new_analyzer: Callable[[], Analyzer], jobs: int | None
) -> Iterator[tuple[int, ScanItem]]:
    """Scans the inputs in parallel, and yields each item with its input's number. The last is a summary."""
    crashed = Summary(0.0, "block", (), None, (), CRASHED)
    return in_parallel(lambda address: scan_media(address, new_analyzer), addresses, jobs, crashed)


def scan_media(address: Address | bytes, new_analyzer: Callable[[], Analyzer]) -> Iterator[ScanItem]:
    """Yields the events of a recording, ending with its summary, also when it cannot be read.

    A viewer can switch to any video track or page of a file, so a block in any of them counts.
    """
    tally = ScanTally()
    try:
        for number, reading in enumerate(_readings(address)):
            analyzer = new_analyzer()
            for item in reading(analyzer, tally):
                if isinstance(item, Progress):
                    yield item
                elif not number or isinstance(item, Verdict | Mute):
                    tally.add(item)
                    if not number or (isinstance(item, Verdict) and item.verdict == "block"):
                        yield item
            tally.end_track(analyzer.judge.judged_until)
    except SourceError as error:
        tally.fail(str(error))
    yield ScanSpans(tally.spans)
    yield tally.summary()


def _readings(address: Address | bytes) -> Iterator[_Reading]:
    """Yields a reading for each track, page or animation, and the main one first."""
    media = MediaInput(address) if MediaInput.reads(address) else None
    long_mjpeg = media and media.head.startswith(b"\xff\xd8") and (media.size or 0) > MAX_PICTURE_BYTES
    if media and media.kind is MediaKind.PICTURE and not long_mjpeg:
        with media:
            data = media.whole(MAX_PICTURE_BYTES)
        yield from (partial(_analyse_pictures, pictures) for pictures in picture_sequences(data))
        if film := film_in(data):
            yield from _readings(film)
        return
    with Source(media or address) as source:
        yield partial(_analyse_source, source)
    for rank in sorted(source.demuxer.other_ranks):
        with Source(address, rank=rank) as other:
            yield partial(_analyse_source, other)


def _analyse_pictures(
    pictures: PictureSequence, analyzer: Analyzer, tally: ScanTally
) -> Iterator[Event | Progress]:
    try:
        for picture in pictures:
            yield from analyzer.feed(picture, datetime.now(UTC))
    except SourceError as error:
        tally.fail(str(error))
    yield from analyzer.finish()


def _analyse_source(source: Source, analyzer: Analyzer, tally: ScanTally) -> Iterator[Event | Progress]:
    reported_s = lost_until_s = 0.0
    read_to_the_end = False
    try:
        for chunk in source.chunks():
            yield from analyzer.feed_chunk(chunk, datetime.now(UTC))
            read_to_the_end = chunk.packet is None
            if source.end_s > reported_s + _PROGRESS_EVERY_S:
                reported_s = source.end_s
                yield Progress(source.share)
    except SourceError as error:
        tally.fail(str(error))
        if not read_to_the_end:
            lost_until_s = source.demuxer.duration_s or 0
            yield from analyzer.interrupt()
    yield from analyzer.finish(lost_until_s)
