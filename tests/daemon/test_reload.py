"""Reloads of the real daemon, asked for as an operator and as systemd do."""

import os
import shutil
import signal
import subprocess
import sys

from filterd.inference.detector import nudenet_path
from tests.support.daemon import FACES, Filterd, Subscriber
from tests.support.engines import rewire
from tests.support.footage import with_faces, write_video
from tests.support.servers import Process, program, wait_for


def recording(daemon, stream):
    """A viewer, whose log is the video that it gets."""
    command = [program("ffmpeg"), "-v", "quiet", "-analyzeduration", 500_000]
    command += ["-i", f"{daemon.url}/live/{stream}.ts?token=view", "-c", "copy", "-f", "mpegts", "-"]
    return Process(command, daemon.log.with_name(f"{stream}.ts"))


def test_a_reload_touches_only_what_changed_and_a_bad_one_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("FILTERD_RELOAD_SOCKET", "reload.socket")  # an absolute path could be too long
    monkeypatch.chdir(tmp_path)
    video = write_video(tmp_path / "face.mp4", with_faces(5, [(0, 5)], fps=5), fps=5, options={"g": "5"})
    film = {"url": str(video), "loop": True, "policy": "default", "mode": "react"}
    streams = {"same": film, "edited": film, "gone": film, "redefined": film | {"policy": "own"}}

    with (
        Filterd(tmp_path, streams, policies={"own": {}}) as daemon,
        Subscriber(daemon.mqtt_port) as heard,
        recording(daemon, "same") as viewer,
        recording(daemon, "edited") as other_viewer,
    ):
        for name in streams:
            daemon.wait_for_verdict(name, "allow clean")
        wait_for(lambda: daemon.metric("filterd_viewers") == 2)
        workers, logged = daemon.workers, len(daemon.output)

        streams = {**streams, "edited": film | {"policy": "faces"}, "new": film}
        del streams["gone"]
        policies = FACES | {"own": FACES["faces"]}
        http = daemon.settings["http"] | {"admin_token": "${NEW_SECRET}"}
        daemon.edit(streams=streams, policies=policies, http=http, workers=2)
        command, environment = (
            [sys.executable, "-m", "filterd", "reload"],
            os.environ | {"NEW_SECRET": "s3cret"},
        )
        refused = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert (refused.returncode, daemon.metric("filterd_config_refused")) == (2, 1)
        for told in (refused.stderr, daemon.output):
            assert "the old configuration stays: a change of workers needs a restart" in told
        for name in ("gone", "edited", "redefined"):
            daemon.wait_for_verdict(name, "allow clean")

        daemon.edit(workers=1)
        daemon.popen.send_signal(signal.SIGHUP)
        wait_for(lambda: daemon.metric("filterd_config_reloads_total") == 2, 120, lambda: daemon.output)
        assert "1 stream(s) added, 1 removed, 2 changed, 1 untouched" in daemon.output
        assert [daemon.get(f"/v1/streams?token={token}")[0] for token in ("admin", "s3cret")] == [401, 200]
        assert daemon.get("/v1/streams/gone/verdict?token=view")[0] == 404
        for name, verdict in {"edited": "block FACE", "redefined": "block FACE", "new": "allow"}.items():
            daemon.wait_for_verdict(name, verdict)
        wait_for(lambda: heard.texts("filterd/gone/verdict")[-1] == "")
        assert heard.verdicts("gone")[-1]["reason"] == "unjudged"

        sizes = {each.log: each.log.stat().st_size for each in (viewer, other_viewer)}
        wait_for(lambda: all(file.stat().st_size > size for file, size in sizes.items()))
        assert (daemon.metric("filterd_viewers"), daemon.workers) == (2, workers)
        # Only a machine that is too busy to keep up makes it say anything.
        news = [line for line in daemon.output[logged:].splitlines() if " same: " in line]
        assert not news or ("stalled" in news[0] and "connecting" not in str(news))
        assert daemon.metric("filterd_config_refused") == 0
        assert daemon.metric("filterd_config_reloads_total", result="refused") == 1
    assert "s3cret" not in daemon.output
    assert "Traceback" not in daemon.output


def test_a_model_that_is_replaced_under_its_path_is_taken_up(tmp_path):
    video = write_video(tmp_path / "face.mp4", with_faces(5, [(0, 5)], fps=5), fps=5, options={"g": "5"})
    model = shutil.copy(nudenet_path(), tmp_path / "model.onnx")
    streams = {"tv": {"url": str(video), "loop": True, "policy": "default"}}
    with Filterd(tmp_path, streams, detector={"model": str(model)}) as daemon:
        daemon.wait_for_verdict("tv", "allow clean")
        daemon.popen.send_signal(signal.SIGHUP)
        wait_for(lambda: "with changes to nothing" in daemon.output)
        rewire(model, "BUTTOCKS_EXPOSED")
        daemon.popen.send_signal(signal.SIGHUP)
        daemon.wait_for_verdict("tv", "block explicit")


def test_a_policy_changes_without_a_reconnect_and_without_unjudged_video(tmp_path, mediamtx, mosquitto):
    video = write_video(tmp_path / "face.mp4", with_faces(5, [(0, 5)], fps=5), fps=5, options={"g": "5"})
    camera, mqtt = {"url": mediamtx.url("tv")}, {"url": mosquitto.url, "commands": True}

    def comes_to(verdict, policy):
        def stands():
            return [(each["verdict"], each["policy"]) for each in heard.verdicts("tv")][-1:] == [
                (verdict, policy)
            ]

        wait_for(stands, explain=lambda: daemon.output)

    with (
        mediamtx.publisher(video, "tv"),
        Subscriber(mosquitto.port) as heard,
        Filterd(tmp_path, {"tv": camera | {"policy": "default"}}, mqtt=mqtt) as daemon,
    ):
        wait_for(lambda: daemon.verdict("tv") == "allow clean")
        sessions, logged = mediamtx.output.count("is reading from"), len(daemon.output)
        heard.client.publish("filterd/tv/policy/set", "faces")
        comes_to("block", "faces")
        daemon.edit(streams={"tv": camera | {"policy": "own"}}, policies={"own": {}})
        daemon.popen.send_signal(signal.SIGHUP)
        comes_to("allow", "own")
        daemon.edit(policies={"own": FACES["faces"]})
        daemon.popen.send_signal(signal.SIGHUP)
        comes_to("block", "own")
        assert mediamtx.output.count("is reading from") == sessions > 0
        news = daemon.output[logged:]
    # Only a machine that is too busy to keep up leaves anything unjudged.
    assert "stalled" in news or "unjudged" not in news
    assert "connecting" not in news


def test_a_policy_that_needs_a_longer_delay_than_the_stream_has_is_not_carried_out(tmp_path, mosquitto):
    video = write_video(tmp_path / "clean.mp4", with_faces(5, [], fps=5), fps=5, options={"g": "5"})
    streams = {"tv": {"url": str(video), "loop": True, "delay_s": 2.5}}
    with (
        Subscriber(mosquitto.port) as heard,
        Filterd(tmp_path, streams, mqtt={"url": mosquitto.url, "commands": True}) as daemon,
    ):
        daemon.wait_for_verdict("tv", "allow clean")
        heard.client.publish("filterd/tv/policy/set", "strict")
        wait_for(lambda: "offline: delay_s is 2.5, but the policy needs 4.6 s" in daemon.output)
        assert daemon.verdict("tv") == "block unjudged"
