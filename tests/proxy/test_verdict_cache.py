import asyncio

from filterd.proxy.jobs import Job, JobKind, JobResult
from filterd.proxy.verdict_cache import VerdictCache


def recording(outcome_of, scheduled=()):
    jobs = []

    async def judge(job):
        jobs.append(job)
        await asyncio.sleep(0.01)
        return outcome_of(job)

    return VerdictCache(judge, scheduled), jobs


async def test_a_verdict_is_shared_by_content_and_policy():
    verdicts, jobs = recording(lambda job: JobResult(job.policy))
    asked = [Job("a", b"1"), Job("b", b"1"), Job("a", b"2"), Job("a", b"1", init=b"i")]
    results = await asyncio.gather(*map(verdicts.of, asked * 10))
    assert [result.reason for result in results] == ["a", "b", "a", "a"] * 10
    assert len(jobs) == 4


async def test_a_viewers_video_since_the_last_key_picture_leads_the_next_segment():
    verdicts, jobs = recording(
        lambda job: JobResult(has_key=job.data.isupper(), ends_blocked=job.data == b"b")
    )
    for data in (b"A", b"b", b"C", b"d"):
        await verdicts.of(Job("p", data, JobKind.SEGMENT), "ada")
    await verdicts.of(Job("p", b"e", JobKind.SEGMENT), "bob")
    leads = [(job.lead, job.lead_ends_blocked) for job in jobs]
    assert leads == [(b"", False), (b"A", False), (b"Ab", True), (b"C", False), (b"", False)]


async def test_a_newcomers_missing_lead_does_not_block_those_who_have_one():
    verdicts, _ = recording(
        lambda job: JobResult() if job.lead else JobResult(problem="no lead", lasting=False)
    )
    await verdicts.of(Job("p", b"A", JobKind.SEGMENT), "ada")
    results = await asyncio.gather(
        *(verdicts.of(Job("p", b"b", JobKind.SEGMENT), who) for who in ("bob", "ada"))
    )
    assert results[1].problem is None


async def test_a_verdict_under_a_schedule_holds_for_its_minute(monkeypatch):
    verdicts, jobs = recording(lambda job: JobResult(), scheduled=["evenings"])
    for now_s in (0, 59, 60):
        monkeypatch.setattr("time.time", lambda now_s=now_s: now_s)
        await asyncio.gather(verdicts.of(Job("evenings", b"1")), verdicts.of(Job("always", b"1")))
    assert sorted(job.policy for job in jobs) == ["always", "evenings", "evenings"]
