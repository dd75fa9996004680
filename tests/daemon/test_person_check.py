"""The person check in the real daemon. Its network flags a cat."""

import json
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from filterd.inference import hub
from tests.support.daemon import PATIENT, Filterd
from tests.support.engines import flags_warm_colours
from tests.support.footage import cat, scenery, write_video
from tests.support.pages import PHONE, browser_page, fits
from tests.support.servers import wait_for


@pytest.mark.slow
def test_it_blocks_more_and_says_so_until_the_model_is_there(tmp_path):
    hub.siglip_graph(None)
    models = tmp_path / "models"
    hub.store(hub.MOBILENET.path_in(models), hub.fetch(hub.MOBILENET, None).read_bytes())
    video = write_video(tmp_path / "tv.mp4", [scenery(0)] * 48 + [cat()] * 2, fps=10)
    # The two lengths differ, so that the questions do not always come at once.
    longer = write_video(tmp_path / "longer.mp4", [scenery(0)] * 68 + [cat()] * 2, fps=10)
    streams = {
        name: {"url": str(path), "loop": True, "policy": "default"}
        for name, path in (("a", video), ("b", longer))
    }
    settings = {
        "detector": {"model": flags_warm_colours(tmp_path)},
        "models": {"dir": str(models), "scenes": False},
        "workers": 2,
    }

    def check():
        command = [sys.executable, "-m", "filterd", "check", "-c", daemon.config]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def checks(outcome, stream):
        return daemon.metric("filterd_person_checks_total", outcome=outcome, stream=stream)

    with Filterd(tmp_path, streams, PATIENT, **settings) as daemon:
        wait_for(lambda: "a: block (explicit)" in daemon.output and checks("unanswered", "a"))
        assert "SigLIP is not working" in check()
        with browser_page(viewport=PHONE) as page:
            page.goto(f"{daemon.url}/#token=view")
            expect(page.locator(".warning")).to_contain_text("SigLIP is not working")
            assert fits(page)
            (weights := hub.SIGLIP.path_in(models)).parent.mkdir(parents=True)
            weights.symlink_to(hub.SIGLIP.path_in(None))
            expect(page.locator(".warning")).to_be_hidden(timeout=60_000)
        assert json.loads(daemon.get("/v1/streams?token=view")[1])["warnings"] == []
        assert (len(daemon.workers), len(daemon.inference_processes)) == (2, 1)
        wait_for(lambda: checks("cleared", "a") and checks("cleared", "b"), 150, lambda: daemon.output)
        daemon.edit(detector={"person_check": False})
        daemon.popen.send_signal(signal.SIGHUP)
        wait_for(lambda: not daemon.inference_processes)
    assert "SigLIP" not in check()
