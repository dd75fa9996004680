"""Runs the gate from file to file."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

import av
from av.container import OutputContainer
from av.stream import Stream

from filterd.core.errors import FilterdError, SourceError
from filterd.core.events import Event, Mute
from filterd.core.files import replacing
from filterd.engine.analyzer import Analyzer
from filterd.gate.extras import copy_extras
from filterd.gate.gate import Gate
from filterd.gate.items import VIDEO, CoveredPicture, GateItem, TrackLayout
from filterd.gate.mux import Muxer
from filterd.gate.plan import OutputFormat
from filterd.gate.playout import Playout
from filterd.gate.side_tracks import SideTracks, language_of, name_of, title_of
from filterd.ingest.source import Chunk, Source

_INTERLEAVE_S = 1.0  # how far sound may be stored behind its pictures
_AUDIO = ("aac", "ac3", "eac3", "mp3", "mp2", "dts")
_PCM = ("pcm_s16le", "pcm_s16be", "pcm_s24le", "pcm_s24be", "pcm_s32le", "pcm_s32be", "pcm_f32le")
_MP4 = OutputFormat(live=False, audio=(*_AUDIO, "alac", "flac", "opus"), text=("mov_text",), bitmaps=())
_MOV = replace(_MP4, audio=(*_AUDIO, "alac", *_PCM))
_TS = OutputFormat(live=False, audio=(*_AUDIO, "opus"))
_MATROSKA = OutputFormat(
    live=False,
    audio=(*_MP4.audio, "vorbis", *_PCM),
    text=("subrip", "ass", "webvtt"),
    bitmaps=("dvb_subtitle", "hdmv_pgs_subtitle", "dvd_subtitle"),
)
_WEBM = OutputFormat(live=False, video=("vp9",), audio=("opus", "vorbis"), text=("webvtt",), bitmaps=())
CONTAINERS = {
    ".mp4": ("mp4", _MP4),
    ".m4v": ("mp4", _MP4),
    ".mov": ("mov", _MOV),
    ".mkv": ("matroska", _MATROSKA),
    ".webm": ("webm", _WEBM),
    ".ts": ("mpegts", _TS),
    ".mts": ("mpegts", _TS),
    ".m2ts": ("mpegts", _TS),
}


@dataclass(slots=True)
class CoveredSpan:
    """A part of the output that shows the slate, and the reason for it."""

    start_s: float
    end_s: float
    reason: str


@dataclass(slots=True)
class CensorReport:
    """What `censor` did to one recording.

    `left_out` names what is not in the output and why, and `converted` what is there in another form.
    """

    left_out: list[str] = field(default_factory=list)
    converted: list[str] = field(default_factory=list)
    covered: list[CoveredSpan] = field(default_factory=list)
    muted: list[Mute] = field(default_factory=list)
    duration_s: float = 0.0


def container_for(path: Path) -> tuple[str, OutputFormat]:
    """Returns FFmpeg's name for the container that a path's suffix stands for, and what it can hold."""
    if path.suffix.lower() not in CONTAINERS:
        raise FilterdError(f"{path}: the output's name must end in one of {', '.join(CONTAINERS)}")
    return CONTAINERS[path.suffix.lower()]


def censor(source: Source, analyzer: Analyzer, path: Path, max_height: int | None = None) -> CensorReport:
    """Copies a source with the slate over what is blocked. Writes `path` whole, or leaves it as it was."""
    kind, output_format = container_for(path)
    output_format = replace(output_format, max_height=max_height)
    if analyzer.judge.listens:  # no word can be masked in a bitmap
        output_format = replace(output_format, bitmaps=())
    muted: list[Mute] = []
    sides, video = SideTracks(source.demuxer, output_format), source.video
    codec, video_name = video.codec_context.codec.canonical_name, name_of(video)
    with ExitStack() as closing:
        if again := source.demuxer.reopened():
            closing.callback(again.close)
            with suppress(av.FFmpegError, SourceError):  # the second reading will tell of it
                sides.survey(again)
        gate = Gate(source, analyzer.judge, output_format, _INTERLEAVE_S, sides=sides)
        items = gated_items(source.chunks(), analyzer, gate, muted.append)
        layout = next(items, None)
        if not isinstance(layout, TrackLayout):
            raise SourceError("no picture in it could be decoded")
        output = closing.enter_context(_writing(path, kind))
        muxer = Muxer(output, layout, _templates(video, sides, layout, kind))
        muxer.label(muxer.streams[VIDEO], language_of(video), title_of(video))
        report = CensorReport(copy_extras(source, output))
        playout = Playout(layout, live=False)
        covering = None
        for item in items:
            assert not isinstance(item, TrackLayout)
            muxer.write(playout.play([item]))
            if isinstance(item, CoveredPicture):
                if not covering or covering.reason != item.reason:
                    report.covered.append(covering := CoveredSpan(item.position_s, 0, item.reason))
                covering.end_s = playout.end_s
            elif item.track == VIDEO:
                covering = None
    report.muted = sorted(muted, key=lambda mute: mute.start)
    report.duration_s = playout.end_s
    report.left_out += [*sides.left_out, *source.demuxer.left_out]
    if kind == "mpegts" and any(track.title for track in layout.tracks):
        report.left_out.append("the names of its tracks, which the output cannot carry")
    if codec != layout.video_format.codec:
        report.converted.append(f"{video_name} to {layout.video_format.codec}")
    report.converted += sides.converted
    return report


def _templates(video: av.VideoStream, sides: SideTracks, layout: TrackLayout, kind: str) -> dict[int, Stream]:
    """Returns the source's streams whose headers the output copies, by track.

    AAC is described by our encoder, since a transport stream has no header for it.
    """
    templates: dict[int, Stream] = {}
    if (
        kind in ("mp4", "mov")
        and layout.video_format.codec == "hevc"
        and video.codec_context.codec_tag in ("hvc1", "dvh1")
    ):
        templates[VIDEO] = video
    for number, (stream, _) in sides.originals.items():
        track = layout.tracks[number - 1]
        styled = track.codec in ("mov_text", "ass") and track.extradata
        if styled or track.codec == "dvd_subtitle" or (track.kind == "audio" and track.codec != "aac"):
            templates[number] = stream
    return templates


def gated_items(
    chunks: Iterable[Chunk], analyzer: Analyzer, gate: Gate, on_mute: Callable[[Mute], None] = lambda _: None
) -> Iterator[GateItem]:
    """Judges a whole source, and yields what leaves its gate."""

    def tell(events: list[Event]) -> None:
        for event in events:
            if isinstance(event, Mute):
                on_mute(event)

    now = datetime.now(UTC)
    for chunk in chunks:
        tell(analyzer.feed_chunk(chunk, now))
        yield from gate.feed(chunk)
    tell(analyzer.finish())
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
