"""Opens copies of what release 0.1 stored, and expects the answers that it gave."""

import hashlib
import json
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from tests.support.daemon import Filterd, Subscriber
from tests.support.servers import Mosquitto, wait_for

RELEASE = Path(__file__).parents[1] / "fixtures/release-0.1"
ANSWERS = json.loads((RELEASE / "answers.json").read_text())
STREAMS = {"phone": {"url": "whip:"}, "tv": {"url": "whip:", "latch_after": 3}}
CENTURY = {"days": 36_500, "picture_days": 36_500}


def assert_holds(found, expected, within=0.0):
    """Fields may have been added since the release, but none may differ or be missing."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, within)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair, within)
    else:
        assert found == (pytest.approx(expected, abs=within) if isinstance(expected, float) else expected)


def printed(folder, *arguments, status=0):
    command = [sys.executable, "-m", "filterd", *arguments, "--json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def ask(daemon, path):
    status, body = daemon.get(f"{path}{'&' if '?' in path else '?'}token=admin")
    assert status == 200, body
    return json.loads(body)


def sent(subscriber):
    return [json.loads(one.payload) for one in subscriber.received if one.topic.endswith("/events")]


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(RELEASE, tmp_path / "release")


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """The daemon and a subscriber. The backlog is held for longer than the archive's first pruning."""
    folder = shutil.copytree(RELEASE, tmp_path_factory.mktemp("upgrade") / "release")
    with (
        Mosquitto(folder) as broker,
        Subscriber(broker.port) as subscriber,
        Filterd(folder, STREAMS, mqtt={"url": broker.url}, archive=CENTURY) as daemon,
    ):
        wait_for(lambda: len(sent(subscriber)) > len(ANSWERS["unsent"]), explain=lambda: daemon.output)
        yield daemon, subscriber


@pytest.fixture
def daemon(upgraded):
    return upgraded[0]


def test_unsent_events_go_first_and_unchanged_and_their_file_is_removed(upgraded):
    daemon, subscriber = upgraded
    assert sent(subscriber)[: len(ANSWERS["unsent"])] == ANSWERS["unsent"]
    left = {path.name for path in daemon.config.with_name("state").glob("outbox*")}
    assert left == {"outbox.sqlite", "outbox.sqlite-shm", "outbox.sqlite-wal"}


def test_history_events_reasons_shots_and_overrides_are_as_they_were(daemon):
    found = {path: ask(daemon, path) for path in ANSWERS["api"]}
    assert_holds(found, ANSWERS["api"], within=2e-4)


def test_the_archive_lists_what_it_did_and_keeps_its_pictures(daemon):
    assert_holds(ask(daemon, "/v1/archive"), {"streams": ANSWERS["archive"]["streams"], "error": None})
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for shot, digest in ANSWERS["picture_sha256"].items():
        with direct.open(f"{daemon.url}/v1/shots/{shot}/picture?token=admin") as picture:
            assert hashlib.sha256(picture.read()).hexdigest() == digest


def test_the_added_stream_is_back_and_the_block_stands(daemon):
    assert_holds(ask(daemon, "/v1/streams")["streams"], ANSWERS["streams"])
    assert {stream: daemon.verdict(stream) for stream in ANSWERS["verdicts"]} == ANSWERS["verdicts"]


@pytest.mark.parametrize(("kind", "query"), [("like", "clip.mp4"), ("sketch", "sketch.json")])
def test_a_search_finds_the_same_shots(copy, kind, query):
    (copy / "search.yaml").write_text("state_dir: state")
    found = printed(copy, "search", f"--{kind}", query, "-c", "search.yaml")
    assert_holds(found, ANSWERS[f"search_{kind}"], within=0.02)


@pytest.mark.parametrize("kinds", [("genre",), ("episode", "verdict", "summary")])
def test_trained_models_judge_as_they_did(copy, kinds):
    def judgements(events):
        return [event | {"id": None, "time": None} for event in events if event["type"] in kinds]

    found = printed(copy, "scan", "clip.mp4", "-c", "scan.yaml", status=1)
    assert_holds(judgements(found), judgements(ANSWERS["scan"]), within=0.02)
