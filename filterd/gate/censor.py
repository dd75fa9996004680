"""The gate, from file to file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

import av
from av.container import OutputContainer

from filterd.analysis.analyzer import Analyzer
from filterd.errors import FilterdError, SourceError
from filterd.files import replacing
from filterd.gate.gate import Gate
from filterd.gate.items import VIDEO, Cover, Item, Layout
from filterd.gate.mux import Muxer
from filterd.gate.plan import Target
from filterd.gate.playout import Playout
from filterd.ingest.source import Source

_INTERLEAVE_S = 1.0  # how far sound may be stored behind its pictures
_AUDIO = ("aac", "ac3", "eac3", "mp3")
_MP4 = Target(live=False, audio=_AUDIO, text=("mov_text",), bitmaps=())
_TS = Target(live=False, audio=(*_AUDIO, "mp2"))
_MATROSKA = replace(_TS, text=("subrip", "ass", "webvtt"), bitmaps=("dvb_subtitle", "hdmv_pgs_subtitle"))
_WEBM = Target(live=False, video=("vp9",), audio=("opus",), text=("webvtt",), bitmaps=())
CONTAINERS = {
    ".mp4": ("mp4", _MP4),
    ".m4v": ("mp4", _MP4),
    ".mov": ("mov", _MP4),
    ".mkv": ("matroska", _MATROSKA),
    ".webm": ("webm", _WEBM),
    ".ts": ("mpegts", _TS),
    ".mts": ("mpegts", _TS),
    ".m2ts": ("mpegts", _TS),
}


@dataclass(slots=True)
class Covered:
    start_s: float
    end_s: float
    reason: str


@dataclass(slots=True)
class Report:
    left_out: list[str]
    covered: list[Covered] = field(default_factory=list)
    duration_s: float = 0.0


def container_for(path: Path) -> tuple[str, Target]:
    if path.suffix.lower() not in CONTAINERS:
        raise FilterdError(f"{path}: the output's name must end in one of {', '.join(CONTAINERS)}")
    return CONTAINERS[path.suffix.lower()]


def censor(source: Source, analyzer: Analyzer, path: Path, max_height: int | None = None) -> Report:
    """Writes `path` whole, or leaves it as it was."""
    kind, target = container_for(path)
    gate = Gate(source, analyzer, replace(target, max_height=max_height), _INTERLEAVE_S)
    items = _gated(source, analyzer, gate)
    layout = next(items, None)
    if not isinstance(layout, Layout):
        raise SourceError("no picture in it could be decoded")
    report = Report(gate.left_out)
    playout = Playout(layout, live=False)
    with _writing(path, kind) as output:
        muxer = Muxer(output, layout)
        covering = None
        for item in items:
            assert not isinstance(item, Layout)
            muxer.write(playout.play([item]))
            if isinstance(item, Cover):
                if not covering or covering.reason != item.reason:
                    report.covered.append(covering := Covered(item.position_s, 0, item.reason))
                covering.end_s = playout.end_s
            elif item.track == VIDEO:
                covering = None
    report.duration_s = playout.end_s
    return report


def _gated(source: Source, analyzer: Analyzer, gate: Gate) -> Iterator[Item]:
    now = datetime.now(UTC)
    for chunk in source.chunks():
        if chunk.lost:
            analyzer.interrupt()
        for picture in chunk.pictures:
            analyzer.feed(picture, now)
        yield from gate.feed(chunk)
    analyzer.finish()
    yield from gate.finish()


@contextmanager
def _writing(path: Path, kind: str) -> Iterator[OutputContainer]:
    options = {"movflags": "faststart"} if kind in ("mp4", "mov") else {}
    try:
        with (
            replacing(path) as draft,
            av.open(f"file:{draft}", "w", kind, container_options=options) as output,
        ):
            yield output
    except (OSError, av.FFmpegError) as error:
        raise FilterdError(f"{path} cannot be written: {error.strerror}") from None
