"""Topics and the search by words in the real daemon, with both of SigLIP's towers."""

import json
import signal
import sqlite3
from contextlib import closing
from uuid import uuid4

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from filterd.inference import hub
from tests.support.daemon import PATIENT, Filterd
from tests.support.footage import cat, scenery, write_video
from tests.support.pages import PHONE, browser_page, fits
from tests.support.servers import wait_for


@pytest.mark.slow
def test_shots_are_found_by_words_and_a_new_topic_blocks_without_a_restart(tmp_path):
    hub.siglip_graph(None), hub.siglip_text_files(None)
    video = write_video(tmp_path / "tv.mp4", [scenery(0)] * 30 + [cat()] * 15, fps=5)
    streams = {"tv": {"url": str(video), "loop": True, "policy": "own", "thumbnails": True}}

    def search(words):
        status, text = daemon.get("/v1/search/text?token=admin", "POST", json.dumps({"text": words}).encode())
        return json.loads(text)["shots"] if status == 200 else []

    def is_cat(shot):
        with closing(sqlite3.connect(tmp_path / "state" / "archive.sqlite")) as db:
            [(jpeg,)] = db.execute("SELECT jpeg FROM pictures WHERE shot = ?", [shot["id"]])
        blue, _, red = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).mean(axis=(0, 1))
        return red > blue

    with Filterd(tmp_path, streams, PATIENT, policies={"own": {}}, models={"scenes": True}) as daemon:
        assert daemon.get("/v1/search/text?token=admin", "POST", b'{"text": " "}')[0] == 400
        assert daemon.get("/v1/search/text?token=view", "POST", b'{"text": "a cat"}')[0] in (401, 403)
        wait_for(lambda: len(set(map(is_cat, search("a cat")))) == 2, 120, lambda: daemon.output)
        assert [is_cat(search(words)[0]) for words in ("eine Katze", "green hills")] == [True, False]
        with browser_page(viewport=PHONE) as page:
            page.goto(f"{daemon.url}/#token=admin")
            page.get_by_role("link", name="Search").click()
            page.get_by_label("What the shot shows").fill("<b>cat</b>")
            page.keyboard.press("Enter")
            expect(page.get_by_role("heading", name="Nearest to “<b>cat</b>”")).to_be_visible(timeout=30_000)
            assert fits(page)
        workers = daemon.workers
        # The second description is new to the cache, so that the text tower is asked.
        topics = {"pets": {"describe": ["a tabby cat", f"a pet called {uuid4().int % 10**6}"]}}
        daemon.edit(topics=topics, policies={"own": {"block": ["topic:pets"]}})
        daemon.popen.send_signal(signal.SIGHUP)
        daemon.wait_for_verdict("tv", "block topic:pets")
        daemon.wait_for_verdict("tv", "allow")
        assert (daemon.workers, daemon.metric("filterd_reconnects_total")) == (workers, 0)
        assert "Katze" not in daemon.output
