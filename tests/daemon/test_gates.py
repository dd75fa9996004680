"""The gated outputs of the whole daemon, watched with real players."""

import json
import os
import signal
from functools import partial

import pytest

from filterd.config import Config
from filterd.core.errors import ConfigError
from filterd.supervisor.gates import refuse_short_delays
from tests.support.daemon import Filterd, Subscriber
from tests.support.numbered import SLATE, Clip
from tests.support.servers import wait_for
from tests.support.viewers import Ffmpeg, browser_watching, shown_in

FIRST = Clip(180, (range(75, 100),), gop=15, audio=("aac",))
SECOND = Clip(
    180, (range(5), range(100, 102)), gop=15, b_frames=0, size=(480, 270), audio=("aac",), first=1000
)


def resumed(shown, clip, insert):
    """Whether the player went from the programme before an insert, through the slate, to the one after it."""
    before, after = (
        range(clip.first, clip.first + insert.start),
        range(clip.first + insert.stop, clip.first + 180),
    )
    story = "".join("-" if n is SLATE else "b" if n in before else "a" if n in after else "?" for n in shown)
    return "b-" in story and "-aaa" in story.partition("b-")[2]


def test_no_player_is_shown_an_insert_whatever_befalls_the_source_or_the_worker(tmp_path, mediamtx):
    first, second = FIRST.write(tmp_path / "first.mp4"), SECOND.write(tmp_path / "second.mp4")
    streams = {
        "copied": {"url": mediamtx.url("tv")},
        "published": {"url": mediamtx.url("tv"), "publish": {"url": mediamtx.url("safe")}},
    }
    with mediamtx.publisher(first, "tv") as camera, Filterd(tmp_path, streams) as daemon:
        playlist = f"{daemon.url}/live/copied/index.m3u8?token=view"
        whep = f"http://127.0.0.1:{mediamtx.webrtc_port}/safe/whep"
        with (
            Ffmpeg(tmp_path, "ts", f"{daemon.url}/live/copied.ts?token=view") as ts,
            Ffmpeg(tmp_path, "hls", playlist) as hls,
            browser_watching(tmp_path, playlist, whep) as browser,
        ):
            wait_for(lambda: "is publishing to path 'safe'" in mediamtx.output, explain=lambda: daemon.output)
            with Ffmpeg(tmp_path, "rtsp", mediamtx.url("safe")) as rtsp:
                players = {"ts": ts.shown, "hls": hls.shown, "rtsp": rtsp.shown}
                players |= {f"browser {name}": partial(shown_in, browser, name) for name in ("hls", "webrtc")}

                def all_resume(clip):
                    for name, shown in players.items():
                        explain = lambda n=name, s=shown: f"{n} {s()}\n{daemon.output}"  # noqa: E731
                        wait_for(lambda s=shown: resumed(s(), clip, clip.inserts[-1]), 60, explain)

                all_resume(FIRST)
                camera.kill()
                os.kill(daemon.workers[0], signal.SIGKILL)
                wait_for(lambda: ts.shown()[-20:] == [SLATE] * 20)
                with mediamtx.publisher(second, "tv"):
                    all_resume(SECOND)
                complaints = ts.output + hls.output
                daemon.popen.terminate()
                assert daemon.popen.wait(30) == 0
    for name, shown in players.items():
        assert not set(shown()) & (FIRST.inserted | SECOND.inserted), name
    assert complaints == ""
    assert (
        "h264" not in rtsp.output
    )  # it may complain of timestamps, which the server takes from its own clock
    assert "hls fails" not in browser.output
    assert "webrtc gets audio" in browser.output


def test_an_adult_overrides_the_verdict_and_clears_the_latch(tmp_path):
    film = Clip(120, (range(60, 90),), gop=15, audio=("aac",)).write(tmp_path / "film.mp4")
    streams = {"tv": {"url": str(film), "loop": True, "latch_after": 1}}

    def ask(method, path, **body):
        return daemon.get(f"/v1/streams/tv/{path}?token=admin", method, json.dumps(body).encode())[0]

    def comes_to_show(wanted):
        seen = len(viewer.shown())
        wait_for(lambda: wanted(viewer.shown()[seen:]), explain=lambda: f"{viewer.shown()}\n{daemon.output}")

    with Filterd(tmp_path, streams) as daemon, Subscriber(daemon.mqtt_port) as heard:
        daemon.wait_for_verdict("tv", "block latched")
        assert daemon.metric("filterd_stage_cpu_seconds_total", stage="gate") == 0
        assert daemon.get("/live/tv/1.ts?token=view")[0] == 404
        with Ffmpeg(tmp_path, "ts", f"{daemon.url}/live/tv.ts?token=view") as viewer:
            comes_to_show(lambda shown: len(shown) > 90)
            assert set(viewer.shown()) == {SLATE}
            assert ask("POST", "override", verdict="allow", duration_s=600) == 200
            comes_to_show(
                lambda shown: any(shown[i : i + 5] == [118, 119, 0, 1, 2] for i in range(len(shown)))
            )
            assert ask("POST", "override", verdict="block") == ask("DELETE", "latch") == 200
            comes_to_show(lambda shown: shown[-15:] == [SLATE] * 15)
        assert daemon.verdict("tv") == "block override"
        actions = [event["action"] for event in heard.events("filterd/tv/events", "override")]
    assert actions[-3:] == ["allow", "block", "unlatch"]


def test_a_delay_too_short_for_the_policy_is_refused():
    refuse_short_delays(Config(streams={"tv": {"url": "whip:", "delay_s": 2.5}}))
    with pytest.raises(ConfigError, match=r"streams\.tv: delay_s is 1, but the policy needs"):
        refuse_short_delays(Config(streams={"tv": {"url": "whip:", "delay_s": 1}}))
