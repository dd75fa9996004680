"""Turns the events of a piece of media into one reason to block it, or none."""

from collections.abc import Callable, Iterable

from filterd.analysis.genres import PREFIX, genre_finding
from filterd.analysis.observations import Finding, Rank, gravest
from filterd.core.events import UNJUDGED, Genre, Summary, Verdict
from filterd.engine.analyzer import Analyzer
from filterd.offline.scan import Progress, scan_media
from filterd.proxy.jobs import JobResult

LATE_START_S = 0.2
_FOLLOWED_REPORTS = 3  # of progress, for which a block is followed in case its reason grows graver


def is_objection(event: object) -> bool:
    """Returns whether an event is a block for the content, and not for want of a judgement."""
    return isinstance(event, Verdict) and event.verdict == "block" and event.reason != UNJUDGED


def gravest_reason(blocks: Iterable[Verdict]) -> str:
    ranks = ((Rank.GENRE if block.reason.startswith(PREFIX) else Rank.DETECTOR, block) for block in blocks)
    return str(
        gravest(Finding(rank, score=block.score, category=block.reason) for rank, block in ranks).category
    )


def judge_whole(data: bytes, new_analyzer: Callable[[], Analyzer], must_begin: bool = False) -> JobResult:
    """Judges a file up to soon after its first block. With `must_begin`, its first picture must decode."""
    blocks: list[Verdict] = []
    genres: dict[tuple[str, ...], Genre] = {}
    problem, reports = None, 0
    for event in scan_media(data, new_analyzer):
        if isinstance(event, Verdict):
            if must_begin and event.since > LATE_START_S:
                problem = "its index names a key picture that is none"
            must_begin = False
            if is_objection(event):
                blocks.append(event)
        elif isinstance(event, Genre):
            name = event.shot_genre, *event.shot_path
            genres[name] = min(genres.get(name, event), event, key=lambda each: each.shot_confidence)
        elif isinstance(event, Summary):
            problem = event.error or problem
        elif blocks and isinstance(event, Progress) and (reports := reports + 1) >= _FOLLOWED_REPORTS:
            break
    return (
        JobResult(gravest_reason(blocks))
        if blocks
        else JobResult(problem=problem, findings=tuple(map(genre_finding, genres.values())))
    )
