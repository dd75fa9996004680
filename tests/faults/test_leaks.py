"""The daemon must not grow, however often streams stop, start and reconnect."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.faults.trials import add, remove, steady_daemon
from tests.support.camera import Camera
from tests.support.publisher import Publisher
from tests.support.servers import wait_for

AT_ONCE = 8
_NO_WAITING = "from filterd.core.network import Backoff; Backoff.after = lambda *_: 0.05\n"


class Size(NamedTuple):
    memory_mb: int
    threads: int
    descriptors: int


SLACK = Size(memory_mb=30, threads=3, descriptors=3)  # pools fill up slowly, and connections come and go


def size_of(daemon):
    """Of the supervisor and its workers together, at their smallest of several samples."""

    def sample():
        time.sleep(0.05)
        statuses = "".join((folder / "status").read_text() for folder in folders)
        memory_kb, threads = (
            sum(map(int, re.findall(rf"{key}:\s+(\d+)", statuses))) for key in ("RssAnon", "Threads")
        )
        return memory_kb >> 10, threads, sum(len(list((folder / "fd").iterdir())) for folder in folders)

    folders = [Path(f"/proc/{pid}") for pid in (daemon.popen.pid, *daemon.workers)]
    return Size(*map(min, zip(*(sample() for _ in range(10)), strict=True)))


def returns_to(before, daemon, what):
    sizes = []

    def is_back():
        sizes.append(size_of(daemon))
        return all(now <= then + slack for now, then, slack in zip(sizes[-1], before, SLACK, strict=True))

    wait_for(is_back, explain=lambda: f"{before} grew to {sizes[-1]}")
    print(f"{what}: {before} -> {sizes[-1]}")


def restart_streams(daemon, warming, count):
    def run_once(number):
        name, kind = f"s{number}", ("stalled", "live", "whip", "silent")[number % 4]
        with Publisher(sounds=1) as publisher, Camera(key_every=3, sends=kind != "silent") as camera:
            url = "whip:" if kind == "whip" else camera.url
            add(daemon, name, url=url, timeout_s=1 if kind == "silent" else 2.5)
            if kind == "whip":
                publisher.publish(f"{daemon.url}/whip/{name}?token=publish")
            wait_for(lambda: camera.viewers if kind == "silent" else f" {name}: live" in daemon.output)
            if kind == "stalled":
                camera.sends = False
                wait_for(lambda: re.search(f" {name}: (stalled|offline)", daemon.output))
            remove(daemon, name)
            wait_for(lambda: not camera.viewers)

    with ThreadPoolExecutor(AT_ONCE) as threads:
        list(threads.map(run_once, range(warming)))
        before = size_of(daemon)
        list(threads.map(run_once, range(warming, warming + count)))
    returns_to(before, daemon, f"{count} restarts")


def reconnect(daemon, warming, count):
    with Camera(key_every=1, hangs_up_after=4) as camera:
        for number in range(AT_ONCE):
            add(daemon, f"r{number}", url=camera.url)
        wait_for(lambda: camera.sessions >= warming)
        before, frames = size_of(daemon), daemon.metric("filterd_frames_total", stream="r0")
        wanted = camera.sessions + count
        wait_for(lambda: camera.sessions >= wanted, 600)
        returns_to(before, daemon, f"{count} reconnects")
        assert daemon.metric("filterd_frames_total", stream="r0") > frames
        camera.hangs_up_after = 0
        daemon.wait_for_verdict("r0", "allow")


@pytest.mark.timeout(900)
@pytest.mark.slow
def test_restarts_and_reconnects_leave_nothing_behind(tmp_path, full):
    with steady_daemon(tmp_path, _NO_WAITING) as daemon:
        restart_streams(daemon, *((40, 200) if full else (AT_ONCE, AT_ONCE)))
        reconnect(daemon, *((100, 1000) if full else (24, 50)))
