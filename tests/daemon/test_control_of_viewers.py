"""What an adult's word and a changed token do to those who watch, with the real daemon."""

import io
import json
import re
import signal
import subprocess
import sys
import urllib.request
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path

import pytest

from tests.support.daemon import Filterd
from tests.support.numbered import Clip, numbers, watch
from tests.support.servers import wait_for


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("viewers")
    film = Clip(100, gop=10, fps=10, size=(160, 96)).write(folder / "film.mp4")
    with Filterd(folder, {"tv": {"url": str(film), "loop": True}}) as daemon:
        daemon.wait_for_verdict("tv", "allow")
        yield daemon
        assert "Traceback" not in daemon.output


def opened(daemon, path):
    return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(daemon.url + path, timeout=30)


def test_after_a_block_a_new_hls_viewer_gets_none_of_the_programme(daemon):
    def downloaded():
        names = re.findall(r"\d+\.ts", daemon.get("/live/tv/index.m3u8?token=admin")[1])
        return watch(io.BytesIO(b"".join(opened(daemon, f"/live/tv/{n}?token=admin").read() for n in names)))

    wait_for(lambda: numbers(downloaded()))
    daemon.get("/v1/streams/tv/override?token=admin", "POST", b'{"verdict": "block"}')
    seen = downloaded()
    daemon.get("/v1/streams/tv/override?token=admin", "DELETE")
    assert (numbers(seen), len(seen) > 50) == ([], True)
    wait_for(lambda: numbers(downloaded()))


def test_a_revoked_token_cuts_off_its_viewers_and_no_others(daemon):
    with (
        opened(daemon, "/live/tv.ts?token=view") as child,
        opened(daemon, "/live/tv.ts?token=admin") as adult,
    ):
        daemon.edit(http=daemon.settings["http"] | {"view_token": "another"})
        daemon.popen.send_signal(signal.SIGHUP)
        wait_for(lambda: "reloaded" in daemon.output and daemon.metric("filterd_viewers") == 1)
        with suppress(ConnectionError, HTTPException):
            child.read()
        assert len(adult.read(30_000)) == 30_000


def test_a_stream_that_is_added_again_has_no_allow(daemon):
    path = "/v1/streams/guest?token=admin"
    override = "/v1/streams/guest/override?token=admin"
    daemon.get(path, "PUT", b'{"url": "whip:"}')
    assert daemon.get(override, "POST", b'{"verdict": "allow", "duration_s": 600}')[0] == 200
    daemon.get(path, "DELETE")
    daemon.get(path, "PUT", b'{"url": "whip:"}')
    assert json.loads(daemon.get(override)[1])["verdict"] is None


def test_a_second_daemon_on_the_state_dir_refuses_to_start(daemon, tmp_path):
    second = Filterd(tmp_path, {}, state_dir=str(daemon.config.with_name("state")))
    command = [sys.executable, "-m", "filterd", "run", "-c", second.config]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert "another filterd is running with the state_dir" in done.stderr


def test_no_process_can_dump_its_pictures(daemon):
    for pid in (daemon.popen.pid, *daemon.workers):
        assert re.search(r"Max core file size +0 +0 ", Path(f"/proc/{pid}/limits").read_text())
        dumped = Path(f"/proc/{pid}/coredump_filter")
        assert not dumped.exists() or int(dumped.read_text(), 16) == 0
