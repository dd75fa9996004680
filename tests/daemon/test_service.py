"""The whole daemon, between real sources and real subscribers."""

import itertools
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from filterd.demo.camera import camera
from tests.support.daemon import FACES, Filterd, Subscriber
from tests.support.engines import EXPLICIT_LABELS, rewire
from tests.support.footage import pictures, scenery
from tests.support.servers import MediaMtx, free_port, program, wait_for
from tests.support.whip import browser_publishing

PASSWORD = "s3cret!@#$&*+=pass"


def endless_scenery():
    return pictures(map(scenery, itertools.count()))


def judged(subscriber, stream):
    """Its verdicts but the `unjudged` ones, as one string."""
    verdicts = (event["verdict"] for event in subscriber.verdicts(stream) if event["reason"] != "unjudged")
    return " ".join(verdict for verdict, _ in itertools.groupby(verdicts))


@pytest.mark.alone
def test_every_kind_of_source_goes_allow_block_allow(tmp_path, insert, mosquitto):
    with MediaMtx(tmp_path, PASSWORD) as server, server.publisher(insert, "tv"):
        login = {"username": "viewer", "password": PASSWORD}
        streams = {
            "rtsp": {"url": server.url("tv"), **login},
            "whep": {"url": f"whep://127.0.0.1:{server.webrtc_port}/tv/whep", **login},
            "hls": {"url": f"http://127.0.0.1:{server.hls_port}/tv/index.m3u8", **login},
            "whip": {"url": "whip:"},
        }
        with (
            Subscriber(mosquitto.port) as heard,
            Filterd(tmp_path, streams, mqtt={"url": mosquitto.url}, workers=2) as daemon,
            browser_publishing(tmp_path, insert, f"{daemon.url}/whip/whip"),
        ):
            for name in streams:
                wait_for(lambda n=name: "allow block allow" in judged(heard, n), 120, lambda: daemon.output)
            wait_for(lambda: heard.events("filterd/rtsp/genre"), explain=lambda: daemon.output)
            wait_for(lambda: heard.events("filterd/whip/status")[-1]["status"] == "idle")
            daemon.wait_for_verdict("whip", "block unjudged")
            metrics = daemon.get("/metrics")[1]
            assert daemon.metric("filterd_frames_total", stream="rtsp") > 30
            assert daemon.metric("filterd_looks_total", stream="whep") > 1
            assert daemon.metric("filterd_stage_cpu_seconds_total", stream="hls", stage="decode") > 0
    subprocess.run([program("promtool"), "check", "metrics"], input=metrics, text=True, check=True)
    assert "s3cret" not in daemon.output + metrics + str([message.payload for message in heard.received])


def test_the_default_policy_blocks_the_same_spans_live_as_in_scan(tmp_path, insert):
    streams = {"film": {"url": str(insert), "policy": "default"}}
    detector = {"model": str(rewire(tmp_path / "rewired.onnx", EXPLICIT_LABELS[0])), "person_check": False}
    with Filterd(tmp_path, streams, detector=detector) as daemon, Subscriber(daemon.mqtt_port) as heard:
        wait_for(lambda: any(event["status"] == "ended" for event in heard.events("filterd/film/status")))
        wait_for(lambda: heard.verdicts("film")[-1]["reason"] == "unjudged")
    command = [sys.executable, "-m", "filterd", "scan", insert, "-c", daemon.config, "--json"]
    summary = json.loads(subprocess.run(command, capture_output=True).stdout.splitlines()[-1])
    *_, block, allow, end = heard.verdicts("film")
    assert (block["reason"], allow["verdict"], end["since"]) == ("explicit", "allow", pytest.approx(8))
    assert summary["blocked"] == [pytest.approx([block["since"], allow["since"]], abs=1)]


def test_it_fails_closed_and_recovers_when_the_camera_or_the_worker_is_lost(tmp_path):
    port = free_port()
    url = f"rtsp://127.0.0.1:{port}/video"
    streams = {"cam": {"url": url}, "open": {"url": url, "policy": "open"}}
    policies = {**FACES, "open": {"unjudged": "allow"}}
    with Filterd(tmp_path, streams, policies=policies) as daemon, Subscriber(daemon.mqtt_port) as heard:

        def wait_until_unjudged():
            daemon.wait_for_verdict("cam", "block unjudged")
            daemon.wait_for_verdict("open", "allow unjudged")

        def wait_until_judged():
            for name in streams:
                daemon.wait_for_verdict(name, "allow clean")

        assert daemon.get("/v1/streams/cam/verdict?token=view")[0] == 403
        with camera(endless_scenery, port):
            wait_until_judged()
            assert daemon.get("/v1/streams/cam/verdict?token=view")[0] == 200
        wait_until_unjudged()
        with camera(endless_scenery, port):
            wait_until_judged()
            for fault in (signal.SIGKILL, signal.SIGSTOP):
                [worker] = daemon.workers
                os.kill(worker, fault)
                wait_until_unjudged()
                wait_until_judged()
                assert worker not in daemon.workers
            assert daemon.metric("filterd_worker_restarts_total") == 2
            workers = daemon.workers
            daemon.popen.terminate()
            assert daemon.popen.wait(30) == 0
        wait_for(lambda: heard.texts("filterd/available")[-1] == "offline")
    assert heard.events("filterd/cam/verdict")[-1]["reason"] == "unjudged"
    positions = [event["since"] for event in heard.verdicts("cam")]
    assert positions == sorted(positions)
    assert not any(Path(f"/proc/{worker}").exists() for worker in workers)
    assert "Traceback" not in daemon.output


def test_a_frozen_server_is_unjudged_until_it_thaws(tmp_path, clean, mediamtx):
    streams = {"tv": {"url": mediamtx.url("tv"), "timeout_s": 1.5}}
    with mediamtx.publisher(clean, "tv"), Filterd(tmp_path, streams) as daemon:
        daemon.wait_for_verdict("tv", "allow")
        reconnects = daemon.metric("filterd_reconnects_total")
        mediamtx.freeze()
        daemon.wait_for_verdict("tv", "block unjudged")
        wait_for(lambda: daemon.metric("filterd_reconnects_total") > reconnects)
        assert daemon.get("/healthz")[0] == 200
        mediamtx.thaw()
        daemon.wait_for_verdict("tv", "allow")


def test_a_policy_that_cannot_be_carried_out_harms_no_other_and_systemd_is_told(tmp_path, clean, monkeypatch):
    streams = {"bad": {"url": str(clean), "policy": "bad"}, "good": {"url": str(clean), "loop": True}}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0filterd-test-{os.getpid()}")
        manager.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", f"@filterd-test-{os.getpid()}")
        monkeypatch.setenv("WATCHDOG_USEC", "2000000")
        with Filterd(tmp_path, streams, policies={**FACES, "bad": {"block": ["explicid"]}}) as daemon:
            assert [manager.recv(64), manager.recv(64)] == [b"READY=1", b"WATCHDOG=1"]
            wait_for(lambda: daemon.metric("filterd_frames_total", stream="good") > 100)
            daemon.wait_for_verdict("good", "allow")
            assert daemon.verdict("bad") == "block unjudged"
            assert "bad: offline: policy bad" in daemon.output
            [worker] = daemon.workers
    status = Path(f"/proc/{worker}/status")
    wait_for(lambda: not status.exists() or "zombie" in status.read_text())
