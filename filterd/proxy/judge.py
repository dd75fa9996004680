"""Does one job of the proxy. A segment is judged to its last picture."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from filterd.analysis.evidence import StreamContext
from filterd.analysis.score_sum import MARGIN_S, REACH_S
from filterd.core.errors import SourceError
from filterd.core.events import UNJUDGED, Summary, Verdict
from filterd.engine.analyzer import Analyzer
from filterd.offline.scan import scan_media
from filterd.proxy.jobs import Job, JobKind, JobResult
from filterd.proxy.mp4_index import cut_out, read_index
from filterd.proxy.objections import LATE_START_S, gravest_reason, is_objection, judge_whole
from filterd.proxy.pictures import judge_picture
from filterd.proxy.slates import silence_for, slate_for
from filterd.proxy.survey import SurveyedTrack, survey

_ADJOINING_S = 0.5
_EPISODE_S = 4.0
_MAX_HEADER_BYTES = 1 << 20


def judge_job(job: Job, new_analyzer: Callable[..., Analyzer]) -> JobResult:
    """Does a job, and returns its result. `new_analyzer` takes the keywords of `Engine.analyzer`."""
    contexts: list[StreamContext] = []

    def noted_analyzer(**options: bool) -> Analyzer:
        contexts.append((analyzer := new_analyzer(**options)).context)
        return analyzer

    result = _do(job, noted_analyzer)
    return replace(
        result,
        findings=(*result.findings, *(topic for each in contexts for topic in each.topics_seen.values())),
        lasting=result.lasting and not any(each.went_unanswered for each in contexts),
    )


def _do(job: Job, new_analyzer: Callable[..., Analyzer]) -> JobResult:
    try:
        match job.kind:
            case JobKind.PICTURE:
                return judge_picture(job.data, partial(new_analyzer, genres=False))
            case JobKind.INDEX:
                index = read_index(job.data)
                return JobResult(has_video=index is not None, index=index)
            case JobKind.SPAN:
                return judge_whole(cut_out(job.init, job.data, job.offset), new_analyzer, must_begin=True)
        found = survey(job.init + job.data)
    except SourceError as error:
        return JobResult(problem=str(error))
    if found.empty and (b"moof" in job.data or len(job.data) > _MAX_HEADER_BYTES):
        return JobResult(problem="it holds none of the tracks that its header names")
    if not found.videos:
        silent = silence_for(found, job.data, job.silenced_s) if job.silenced_s and found.sounds else None
        return JobResult(slate=silent, has_video=False, times_s=found.times_s)
    if job.kind is JobKind.SILENCE:
        return JobResult(problem="it is not sound alone")
    if job.kind is JobKind.FILE:
        return judge_whole(job.data, new_analyzer)
    result = replace(_judge_segment(job, found.videos[0], new_analyzer), times_s=found.times_s)
    if result.reason or result.problem:
        return replace(result, slate=slate_for(found, job.data, result.reason or UNJUDGED))
    return result


def _judge_segment(job: Job, video: SurveyedTrack, new_analyzer: Callable[[], Analyzer]) -> JobResult:
    """Judges a segment, after the video before it if decoding or the evidence reaches across the join."""
    by_stretches = new_analyzer().judge.policy.delay_s > REACH_S
    too_short = by_stretches and video.end_s - video.start_s < _EPISODE_S
    start_s = _lead_s(job, video) if job.lead_ends_blocked or too_short or not video.stands_alone else None
    *events, summary = scan_media(job.init + (b"" if start_s is None else job.lead) + job.data, new_analyzer)
    assert isinstance(summary, Summary)
    verdicts = [event for event in events if isinstance(event, Verdict)]

    # A block lasts a margin past its first clean look. That alone must not cost a whole further segment.
    own_s = 0.0 if start_s is None else start_s + (0 if by_stretches else MARGIN_S) + video.frame_s / 2
    blocked_until_s = max((end_s for _, end_s in summary.blocked), default=-1.0)
    ends_blocked = blocked_until_s >= summary.duration
    blocks = list(filter(is_objection, verdicts))
    own = [block for block in blocks if block.position >= (start_s or 0)] or blocks[-1:]
    reason = gravest_reason(own) if own and (ends_blocked or blocked_until_s > own_s) else None

    orphan = start_s is None and not video.stands_alone
    problem = summary.error
    if orphan or (verdicts and verdicts[0].since > (start_s or 0) + LATE_START_S):
        problem = "its first pictures cannot be decoded without the segment before it"
    return JobResult(
        reason,
        problem,
        has_key=video.key_s is not None,
        ends_blocked=ends_blocked and reason is not None,
        lasting=not orphan or reason is not None,
    )


def _lead_s(job: Job, video: SurveyedTrack) -> float | None:
    """Returns the segment's position behind its lead, or None if that is not the video just before it."""
    with suppress(SourceError):
        for lead in survey(job.init + job.lead).videos[:1] if job.lead else ():
            adjoins = abs(video.start_s - lead.end_s) < _ADJOINING_S and lead.start_s < video.start_s
            if adjoins and lead.key_s is not None:
                return video.start_s - lead.key_s
    return None
