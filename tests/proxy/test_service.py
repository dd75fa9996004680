"""The service by itself, with a judge whose answers are given."""

from datetime import UTC, datetime
from types import SimpleNamespace

from prometheus_client import CollectorRegistry

from filterd.analysis.observations import Finding, Rank
from filterd.config import Config
from filterd.proxy import service
from filterd.proxy.exchange import Client, Headers, Response
from filterd.proxy.jobs import JobResult
from filterd.proxy.large_files import LargeFiles
from filterd.proxy.reporter import ProxyReporter
from filterd.proxy.sessions import ClientSessions

FILE = b"\0\0\0\x18ftypisom" + bytes(range(256)) * 100


class WholeBody:
    ended, opening, opened = False, None, None

    def __init__(self, data):
        self.data, self._data = b"", data

    async def more(self):
        self.data, self.ended = self._data, True


async def test_a_curfew_stops_later_ranges_of_a_file_that_was_allowed(monkeypatch):
    async def judge(job):
        return JobResult(findings=(Finding(Rank.GENRE, "football", 1, path=("sport",)),))

    async def status(hour, start):
        monkeypatch.setattr(
            service, "datetime", SimpleNamespace(now=lambda _: datetime(2027, 1, 4, hour, tzinfo=UTC))
        )
        headers = Headers({"Content-Range": f"bytes {start}-{len(FILE) - 1}/{len(FILE)}"})
        reply = await filtering.answer(
            Response(Client("ada"), "http://h/a", 206, headers), WholeBody(FILE[start:])
        )
        return reply.status if reply else 206

    policy = {"rules": [{"from": "20:00", "to": "7:00", "allow_only": ["cartoon"]}], "timezone": "UTC"}
    config = Config(proxy={"policy": "child"}, policies={"child": policy})
    filtering = service.SegmentService(
        config, judge, ProxyReporter(CollectorRegistry(), id), ClientSessions(), LargeFiles()
    )
    assert [await status(*asked) for asked in ((19, 0), (19, 9000), (20, 9000), (8, 9000))] == [
        206,
        206,
        403,
        206,
    ]
