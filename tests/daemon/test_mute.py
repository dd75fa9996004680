"""Muting with the real Whisper, on synthetic speech: in `scan`, and in the daemon for a profile."""

import io
import json
import re
import subprocess
import sys
import time
import urllib.request

import numpy as np
import pytest
from playwright.sync_api import expect

from filterd.inference.own_whisper import prepare_whisper
from filterd.inference.whisper import RATE
from tests.support.daemon import NO_SIGLIP, Filterd, Subscriber
from tests.support.numbered import watch
from tests.support.pages import PHONE, browser_page, fits
from tests.support.servers import wait_for
from tests.support.speech import pause, read_sound, silent_share, spoken, write_talk

WORD_S = 2.0
SECONDS = 5


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    """The film, and where its listed word ends."""
    before, word, after = map(spoken, ("the class has found two", "elephants", "in the garden"))
    sound = np.concatenate([pause(WORD_S - len(before) / RATE), before, word, after])
    path = write_talk(
        tmp_path_factory.mktemp("films") / "talk.mkv", np.append(sound, pause(SECONDS - len(sound) / RATE))
    )
    prepare_whisper("base", None)
    return path, WORD_S + len(word) / RATE


def test_scan_writes_an_edit_list_once(talk, tmp_path):
    def scan():
        command = [sys.executable, "-m", "filterd", "scan", film.parent, "--edl", "--json", "-c", config]
        return subprocess.run(command, capture_output=True, text=True)

    (film, end_s), config = talk, tmp_path / "filterd.yaml"
    config.write_text(json.dumps({"policies": {"default": {"mute": ["elephant", "ass"]}}, **NO_SIGLIP}))
    first = scan()
    events = [json.loads(line) for line in first.stdout.splitlines()]
    [(start_s, until_s)] = events[-1]["muted"]
    assert (first.returncode, WORD_S - 0.5 < start_s <= WORD_S, end_s <= until_s < end_s + 0.6) == (
        0,
        True,
        True,
    )
    assert [event["word"] for event in events if event["type"] == "mute"] == ["elephant"]
    assert "garden" not in first.stdout + first.stderr
    [edit] = film.with_suffix(".edl").read_text().splitlines()[1:]
    assert [float(each) for each in edit.split()] == pytest.approx([start_s, until_s, 1], abs=0.002)
    assert (scan().stdout, "skipped 1 film" in scan().stderr) == ("", True)


@pytest.mark.alone
def test_a_word_that_is_added_in_the_dashboard_is_muted_for_that_profile(talk, tmp_path):
    film, end_s = talk
    settings = {"policies": {"children": {}}, "profiles": {"ana": {"policy": "children", "token": "ana"}}}
    streams = {"tv": {"url": str(film), "loop": True, "policy": "default", "mode": "react"}}
    with (
        Filterd(tmp_path, streams, **settings) as daemon,
        Subscriber(daemon.mqtt_port) as heard,
        browser_page(viewport=PHONE) as page,
    ):
        page.route("**/live/**", lambda route: route.abort())
        page.goto(f"{daemon.url}/#token=admin")
        page.get_by_role("link", name="Policies").click()
        assert not daemon.inference_processes
        page.get_by_role("article", name="children").get_by_role("button", name="Edit").click()
        page.get_by_label("Other words to mute").fill("Elephant")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("article", name="children")).to_contain_text("“elephant”")
        wait_for(lambda: "Whisper is ready" in daemon.output, explain=lambda: daemon.output)
        watched, direct = io.BytesIO(), urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{daemon.url}/live/tv.ts?token=ana") as reply:
            deadline_s = time.monotonic() + 60
            while (
                len(heard.events("filterd/profiles/ana/events", "mute")) < 4 and time.monotonic() < deadline_s
            ):
                watched.write(reply.read1())
        page.get_by_role("link", name="History").click()
        expect(page.get_by_role("row", name="elephant")).to_contain_text("tv, for ana")
        assert fits(page)
        assert not heard.events("filterd/tv/events", "mute")
    seen, sound = watch(io.BytesIO(watched.getvalue())), read_sound(io.BytesIO(watched.getvalue()))
    starts_s = [each.time_s - seen[0].time_s for each in seen if each.number == 0]
    whole_s = [start_s for start_s in starts_s if start_s + SECONDS < len(sound) / RATE]
    assert whole_s, daemon.output
    for start_s in whole_s:
        assert silent_share(sound, start_s + WORD_S, start_s + end_s) == 1
        assert silent_share(sound, start_s + WORD_S - 1.2, start_s + WORD_S - 0.5) < 0.3
    kept = b"".join(path.read_bytes() for path in (tmp_path / "state").rglob("*") if path.is_file())
    assert not re.search(b"garden", kept + daemon.output.encode())
