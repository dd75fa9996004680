"""The daemon on a real Ray cluster, whose nodes are network namespaces."""

import os
import signal
import sys
from contextlib import ExitStack

import pytest

from filterd.config import ClusterSettings
from filterd.core.errors import ConfigError
from filterd.supervisor.cluster.pool import RayDriver
from tests.support import cluster
from tests.support.daemon import Filterd, Subscriber
from tests.support.namespaces import isolated
from tests.support.numbered import SLATE, Clip
from tests.support.servers import program, wait_for
from tests.support.viewers import Ffmpeg

CLIP = Clip(80, (range(40, 43),), fps=10, gop=5, b_frames=0, audio=("aac",))


def two_nodes(folder):
    rays_files = cluster.prepare()
    streams = dict.fromkeys("abcd", cluster.CAMERA)

    def until(condition):
        wait_for(condition, 150, lambda: daemon.output)

    def all_judged():
        return not any(daemon.verdict(name).endswith("unjudged") for name in streams)

    with ExitStack() as stack:
        stack.enter_context(cluster.cameras(folder, CLIP.write(folder / "clip.mp4")))
        daemon = stack.enter_context(Filterd(folder, streams, cluster={"address": cluster.HEAD}, detector={}))
        heard = stack.enter_context(Subscriber(daemon.mqtt_port))
        until(lambda: f"a: offline: the cluster at {cluster.HEAD}: Connection refused" in daemon.output)
        assert daemon.verdict("a") == "block unjudged"

        stack.enter_context(cluster.head(folder))
        one, two = (stack.enter_context(cluster.node(folder, number)) for number in (2, 3))
        until(lambda: cluster.pulled_by(one) == cluster.pulled_by(two) == 2 and all_judged())
        assert daemon.workers == daemon.inference_processes == []
        until(lambda: [len(cluster.inference_processes(node)) for node in (one, two)] == [1, 1])
        viewer = stack.enter_context(Ffmpeg(folder, "viewer", f"{daemon.url}/live/a.ts?token=view"))

        [frozen] = cluster.workers(one)
        os.kill(frozen, signal.SIGSTOP)
        until(lambda: cluster.workers(one) not in ([], [frozen]))
        until(lambda: cluster.pulled_by(one) == cluster.pulled_by(two) == 2 and all_judged())

        before = {name: len(heard.verdicts(name)) for name in streams}
        two.pull_the_plug()
        until(lambda: cluster.pulled_by(one) == 4 and all_judged())
        lost = [name for name in streams if f"{name}: offline: its node {two.address} was" in daemon.output]
        assert len(lost) >= 2
        for name in lost:
            until(lambda n=name: "unjudged" in [v["reason"] for v in heard.verdicts(n)[before[n] :]])

        seen = len(viewer.shown())
        until(lambda: {SLATE, 20, 70} <= set(viewer.shown()[seen:]))
        assert not set(viewer.shown()) & CLIP.inserted
        daemon.popen.terminate()
        assert daemon.popen.wait(30) == 0
        until(lambda: not cluster.workers(one))
    assert "Traceback" not in daemon.output
    logs = [path.read_bytes() for path in rays_files.rglob("*") if path.is_file()]
    assert any(b"Actor" in log for log in logs)
    assert not any(cluster.PASSWORD.encode() in log for log in logs)


@pytest.mark.timeout(480)
@pytest.mark.slow
def test_streams_are_spread_over_two_nodes_and_outlive_one(tmp_path):
    for name in ("mediamtx", "ffmpeg", "nsenter", "mount"):
        program(name)
    isolated(two_nodes, tmp_path)


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(ConfigError, match=r"filterd\[cluster\]"):
        RayDriver(ClusterSettings(address="127.0.0.1:1"))
