import csv
import json
import re

import pytest

from filterd.config.values import MAX_STREAMS
from filterd.core.events import Genre, Status, Verdict
from tests.support.api import api

CAMERA = {"url": "rtsp://127.0.0.1:1/tv", "username": "me", "password": "hunter2"}


@pytest.fixture
async def site(tmp_path):
    async with api(tmp_path) as running:
        yield running


async def test_without_the_token_or_from_another_origin_nothing_is_read_or_changed(site):
    lines = [f"{route.method} {route.path.replace('{shot:[0-9]{1,18}}', '1')}" for route in site.routes]
    lines = [re.sub(r"\{.*\}", "tv", line) for line in lines if "/v1/" in line]
    assert len(lines) == 24
    for line in lines:
        assert (await site.ask(line, None, json=CAMERA))[0] == 401
        if line not in ("GET /v1/streams", "GET /v1/events/live", "GET /v1/session"):
            assert (await site.ask(line, "v", json=CAMERA))[0] == 401
        for foreign in (
            {"Origin": "http://localhost:1"},
            {"Origin": "null"},
            {"Sec-Fetch-Site": "same-site"},
        ):
            assert (await site.ask(line, headers=foreign, json=CAMERA))[0] == 403
    assert list(site.states.streams) == ["tv"]
    assert len(json.loads((await site.ask("GET /v1/events"))[1])["events"]) == 2


@pytest.mark.parametrize(
    ("name", "stream", "status", "problem"),
    [
        ("%3Cscript%3E", CAMERA, 400, "a stream's name"),
        ("=1+1", CAMERA, 400, "a stream's name"),
        ("tv", CAMERA, 409, "already"),
        ("iptv.1", CAMERA, 400, "are the playlist's"),
        ("new", {"url": "film.mp4"}, 400, "network address"),
        ("new", {"url": "file:film.mp4"}, 400, "network address"),
        ("new", {"url": "file:///film.mp4"}, 400, "url"),
        ("new", CAMERA | {"ca_file": "ca.pem"}, 400, "only in the configuration"),
        ("new", CAMERA | {"policy": "lax"}, 400, "no policy 'lax'"),
        ("new", [], 400, "object"),
    ],
)
async def test_a_bad_stream_is_refused(site, name, stream, status, problem):
    reply = await site.ask(f"PUT /v1/streams/{name}", json=stream)
    assert (reply[0], problem in reply[1], "hunter2" in reply[1]) == (status, True, False)
    assert list(site.started) == ["tv"]


async def test_added_streams_survive_a_restart_and_removed_ones_do_not(tmp_path):
    async with api(tmp_path) as site:
        for name in ("kept", "dropped"):
            assert (await site.ask(f"PUT /v1/streams/{name}", json=CAMERA))[0] == 201
        assert (await site.ask("DELETE /v1/streams/dropped"))[0] == 204
        assert (await site.ask("DELETE /v1/streams/tv"))[0] == 409
    assert (tmp_path / "streams.json").stat().st_mode & 0o777 == 0o600
    async with api(tmp_path) as site:
        assert list(site.started) == ["tv", "kept"]
        assert site.started["kept"].with_login == "rtsp://me:hunter2@127.0.0.1:1/tv"
        listed = (await site.ask("GET /v1/streams", "v"))[1]
        assert [stream["removable"] for stream in json.loads(listed)["streams"]] == [False, True]
        assert "127.0.0.1" not in listed


async def test_history_its_export_and_its_deletion(site):
    genre = Genre("=1+1", (), 1, 10, 14, "=1+1", (), 1)
    verdicts = Verdict("block", "explicit", "p", 11, 12, 0.8), Verdict("allow", "clean", "p", 13, 14)
    site.states.update("tv", Status("live"), 15, [genre, *verdicts])
    history = json.loads((await site.ask("GET /v1/history?stream=tv&timezone=Asia/Tokyo"))[1])
    assert [span["name"] for span in history["spans"]] == ["=1+1", "explicit"]
    assert sum(day["seconds"] for day in history["days"]) == pytest.approx(6, abs=0.2)
    rows = csv.DictReader((await site.ask("GET /v1/history.csv"))[1].splitlines())
    assert [(row["name"], row["seconds"]) for row in rows] == [("'=1+1", "4.0"), ("explicit", "2.0")]
    first = json.loads((await site.ask("GET /v1/events?type=verdict&limit=2"))[1])
    rest = json.loads((await site.ask(f"GET /v1/events?type=verdict&after={first['next']}"))[1])
    assert [event["reason"] for event in first["events"] + rest["events"]] == [
        "unjudged",
        "explicit",
        "clean",
    ]
    why = f"GET /v1/blocks/{first['events'][1]['id']}"
    assert json.loads((await site.ask(why))[1])["block"]["score"] == 0.8
    assert (await site.ask("DELETE /v1/archive/tv"))[0] == 200
    assert (await site.ask(why))[0] == 404


@pytest.mark.parametrize("query", ["from=yesterday", "from=2027-01-01T00:00", "timezone=../x", "form=1"])
async def test_a_bad_query_names_its_key(site, query):
    status, text = await site.ask(f"GET /v1/history?{query}")
    assert (status, text.partition(":")[0]) == (400, query.partition("=")[0])


async def test_live_events_begin_with_the_present_state(site):
    async with site.session.get("/v1/events/live?token=v") as reply:
        site.states.update("tv", Status("live"))
        events = [json.loads((await reply.content.readuntil(b"\n\n"))[len("data:") :]) for _ in range(3)]
    assert [event.get("status") or event["reason"] for event in events] == ["connecting", "unjudged", "live"]


async def test_an_upload_that_is_no_video_or_too_large_is_refused(site, monkeypatch):
    status, text = await site.ask("POST /v1/search/example", data=b"text" * 50_000)
    assert (status, "not MPEG-TS, MP4 or WebM" in text) == (400, True)
    listed = b"ffconcat version 1.0\nfile 'film.mp4'\n"
    assert "not MPEG-TS" in (await site.ask("POST /v1/search/example", data=listed))[1]
    monkeypatch.setattr("filterd.web.search.MAX_UPLOAD_BYTES", 1000)
    assert (await site.ask("POST /v1/search/example", data=bytes(2000)))[0] == 413


async def test_one_stream_too_many_is_refused(site):
    for number in range(MAX_STREAMS - 1):
        site.states.add(f"s{number}", "default", "block")
    status, text = await site.ask("PUT /v1/streams/more", json={"url": "whip:"})
    assert (status, "1000 streams, which is the limit" in text) == (400, True)
