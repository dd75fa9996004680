"""The gated outputs of the whole daemon, watched with real players."""

import json
import os
import signal
from functools import partial

from tests.support.daemon import Filterd, Subscriber
from tests.support.numbered import SLATE, Clip
from tests.support.servers import wait_for
from tests.support.viewers import Ffmpeg, browser_watching, shown_in

FIRST = Clip(180, (range(75, 100),), gop=15, audio=("aac",))
SECOND = Clip(180, (range(5), range(100, 102)), gop=15, b_frames=0, size=(480, 270), audio=("aac",), first=1000)


def resumed(shown, clip, insert):
    """Whether the player went from the programme before an insert, through the slate, to the one after it."""
    before, after = range(clip.first, clip.first + insert.start), range(clip.first + insert.stop, clip.first + 180)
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
    for name, shown in players.items():
        assert not set(shown()) & (FIRST.inserted | SECOND.inserted), name
    assert ts.output + hls.output + rtsp.output == ""
    assert "hls fails" not in browser.output
    assert "webrtc gets audio" in browser.output
