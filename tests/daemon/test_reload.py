"""Reloads of the real daemon, asked for as an operator and as systemd do."""

import os
import signal
import subprocess
import sys

from tests.support.daemon import FACES, Filterd, Subscriber
from tests.support.footage import with_faces, write_video
from tests.support.servers import wait_for
from tests.support.viewers import Ffmpeg


def test_a_reload_touches_only_what_changed_and_a_bad_one_nothing(tmp_path, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("RUNTIME_DIRECTORY", str(tmp_path_factory.mktemp("run")))
    video = write_video(tmp_path / "face.mp4", with_faces(30, [(0, 30)], fps=5), fps=5, options={"g": "5"})
    film = {"url": str(video), "loop": True, "policy": "default", "mode": "react"}
    streams = {"same": film, "edited": film, "gone": film, "redefined": film | {"policy": "own"}}

    def systemctl_reload(**secrets):
        command = [sys.executable, "-m", "filterd", "reload"]
        return subprocess.run(command, env=os.environ | secrets, capture_output=True, text=True, timeout=200)

    with (
        Filterd(tmp_path, streams, policies={"own": {}}) as daemon,
        Subscriber(daemon.mqtt_port) as heard,
        Ffmpeg(tmp_path, "same", f"{daemon.url}/live/same.ts?token=view") as viewer,
        Ffmpeg(tmp_path, "edited", f"{daemon.url}/live/edited.ts?token=view") as other_viewer,
    ):
        for name in streams:
            daemon.wait_for_verdict(name, "allow clean")
        wait_for(lambda: daemon.metric("filterd_viewers") == 2)
        workers, logged = daemon.workers, len(daemon.output)

        streams = {**streams, "edited": film | {"policy": "faces"}, "new": film}
        del streams["gone"]
        policies = FACES | {"own": FACES["faces"]}
        daemon.edit(streams=streams, policies=policies, workers=2)
        daemon.popen.send_signal(signal.SIGHUP)
        wait_for(lambda: daemon.metric("filterd_config_refused"), 120, lambda: daemon.output)
        assert "the old configuration stays: a change of workers needs a restart" in daemon.output
        assert daemon.verdict("gone") == daemon.verdict("edited") == "allow clean"

        daemon.edit(workers=1, http=daemon.settings["http"] | {"admin_token": "${NEW_SECRET}"})
        refused = systemctl_reload()
        assert (refused.returncode, "NEW_SECRET" in refused.stderr) == (2, True)
        assert systemctl_reload(NEW_SECRET="s3cret").returncode == 0, daemon.output
        assert "1 stream(s) added, 1 removed, 2 changed, 1 untouched" in daemon.output
        assert [daemon.get(f"/v1/streams?token={token}")[0] for token in ("admin", "s3cret")] == [401, 200]
        assert daemon.get("/v1/streams/gone/verdict?token=view")[0] == 404
        for name, verdict in {"edited": "block FACE", "redefined": "block FACE", "new": "allow"}.items():
            daemon.wait_for_verdict(name, verdict)
        wait_for(lambda: heard.texts("filterd/gone/verdict")[-1] == "")
        assert heard.verdicts("gone")[-1]["reason"] == "unjudged"

        shown = len(viewer.shown())
        wait_for(lambda: len(viewer.shown()) > shown)
        assert (viewer.popen.poll(), other_viewer.popen.poll(), daemon.workers) == (None, None, workers)
        # Only a machine that is too busy to keep up makes it say anything.
        news = [line for line in daemon.output[logged:].splitlines() if " same: " in line]
        assert not news or ("stalled" in news[0] and "connecting" not in str(news))
        assert daemon.metric("filterd_config_refused") == 0
        assert daemon.metric("filterd_config_reloads_total", result="refused") == 2
    assert "s3cret" not in daemon.output
    assert "Traceback" not in daemon.output
