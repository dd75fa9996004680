"""What History and the list of blocks tell, through the API."""

import csv
import json
import time

import pytest

from filterd.archive.history import time_of
from filterd.core.events import Genre, Media, Status, StreamEvent, Verdict
from filterd.state.override_records import LatchRule
from tests.support.api import api

LIVE = Status("live")


@pytest.fixture
async def site(tmp_path):
    async with api(tmp_path) as running:
        yield running


async def get(site, path):
    status, text = await site.ask(f"GET /v1/{path}")
    assert status == 200, text
    return list(csv.DictReader(text.lstrip("\ufeff").splitlines())) if ".csv" in path else json.loads(text)


def verdict(reason, since_s, score=0.5):
    return Verdict("allow" if reason == "clean" else "block", reason, "default", since_s, since_s, score)


async def test_an_allow_is_marked_and_so_are_the_blocks_that_it_hid(site):
    site.states.update("tv", LIVE, 100, [verdict("clean", 90)])
    site.overrides.set("tv", "allow", 60)
    site.states.update("tv", LIVE, 101, [verdict("explicit", 100), verdict("clean", 101)])
    history = await get(site, f"history?to={time_of(time.time() + 9)}")
    spans = {span["name"]: span for span in history["spans"]}
    assert (spans["allow"]["kind"], spans["allow"]["ongoing"]) == ("override", True)
    assert (spans["explicit"]["overridden"], "ongoing" in spans["explicit"]) == (True, False)


async def test_video_that_passed_unjudged_is_marked(site):
    site.states.switch("tv", "default", "allow")
    site.states.update("tv", Status("stalled"))
    span = (await get(site, "history"))["spans"][-1]
    assert (span["kind"], span["says"]) == ("override", "Passed without being checked")


async def test_a_block_keeps_its_true_start_and_one_that_stands_says_so(site):
    site.states.update("tv", LIVE, 100, [verdict("explicit", 40)])
    period = f"from={time_of(time.time() - 10)}"
    [span] = [each for each in (await get(site, f"history?{period}"))["spans"] if each["name"] == "explicit"]
    [block] = (await get(site, f"blocks?{period}"))["blocks"]
    assert span["began"] == block["start"] < span["start"]
    assert (span["ongoing"], block["ongoing"]) == (True, True)


async def test_the_csv_has_the_zone_and_its_totals(site):
    site.states.update("tv", LIVE, 15, [Genre("news", (), 1, 10, 14, "news", (), 1)])
    rows = [row for row in await get(site, "history.csv?timezone=Asia/Tokyo") if row["name"] == "news"]
    assert all(row["start"].endswith("+09:00") for row in rows)
    assert {row["kind"] for row in rows[1:]} == {"genre total"}
    assert sum(float(row["seconds"]) for row in rows[1:]) == pytest.approx(4, abs=0.11)


async def test_the_proxys_blocks_are_all_counted_by_user_and_host(site):
    for user, host in [("ana", "a.example")] * 10 + [
        ("=ben", "a.example"),
        (None, "b.example"),
        ("ana", "b.example"),
    ]:
        block = Media("block", "explicit", "strict", "10.0.0.7", user, host)
        site.archive.archive_writer.publish_proxy_block(StreamEvent("proxy", block))
    history = await get(site, "history?stream=proxy")
    assert (history["proxy"][0], history["days"]) == ({"user": "ana", "host": "a.example", "count": 10}, [])
    assert sum(int(row["count"]) for row in await get(site, "history.csv?stream=proxy")) == 13
    assert [row["user"] for row in await get(site, "history.csv?host=a.example")] == ["ana", "'=ben"]
    assert [each["host"] for each in (await get(site, "blocks?user=10.0.0.7"))["blocks"]] == ["b.example"]
    assert len((await get(site, "events?type=media"))["events"]) == 4


async def test_a_wrong_block_leaves_the_queue_and_the_latch_by_any_of_its_verdicts(site):
    site.overrides.add("tv", LatchRule(2))
    site.states.bus.subscribe(site.overrides)
    site.states.update("tv", LIVE, 100, [verdict("explicit", 96), verdict("explicit", 96, 0.6)])
    restated = site.states.streams["tv"].latest["verdict"].id
    site.states.update("tv", LIVE, 100, [verdict("clean", 97), verdict("explicit", 98), verdict("clean", 99)])
    assert (await get(site, "blocks?unreviewed=true"))["total"] == 2
    for wrong in (True, False, True):
        status, text = await site.ask(f"POST /v1/blocks/{restated}/review", json={"wrong": wrong})
        assert (status, json.loads(text)["pardoned"]) == (200, False)
        override = await get(site, "streams/tv/override")
        assert (override["latched"], override["blocks"]) == (not wrong, 2 - wrong)
    assert (await get(site, "blocks?unreviewed=true"))["total"] == 1
    assert (await site.ask(f"POST /v1/blocks/{restated}/review", json={"wrong": "yes"}))[0] == 400
    assert (await site.ask("POST /v1/blocks/none/review", json={"wrong": True}))[0] == 404
