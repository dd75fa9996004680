"""docs/guide/site.md and its examples, with MediaMTX, nginx, FFmpeg and Chromium."""

import io
import json
import socket
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.daemon import Subscriber
from tests.support.examples import example, filterd_from
from tests.support.numbered import SLATE, Clip, numbers, watch
from tests.support.servers import MediaMtx, Process, free_port, program, wait_for
from tests.support.viewers import Ffmpeg, browser_watching, shown_in

CLEAN = Clip(60, gop=15, b_frames=0, audio=("aac",), size=(256, 144))
SHOW = Clip(180, (range(45, 65),), gop=15, b_frames=0, audio=("aac",), size=(256, 144), first=1000)


class SiteLogin(BaseHTTPRequestHandler):
    """Lets whoever has the key do anything at all, and sends others to a form."""

    def log_message(self, *_):
        pass

    def do_POST(self):
        attempt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200 if "key=member" in attempt["query"] else 302)
        self.send_header("Location", "/form")
        self.end_headers()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()


@contextmanager
def site_login():
    with ThreadingHTTPServer(("127.0.0.1", 0), SiteLogin) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server.server_port
        server.shutdown()


def fetch(url):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=60) as reply:
            return reply.status, reply.read()
    except urllib.error.HTTPError as refusal:
        return refusal.code, b""


def rtsp_status(port, path):
    with socket.create_connection(("127.0.0.1", port), 30) as connection:
        connection.sendall(f"DESCRIBE rtsp://127.0.0.1:{port}/{path} RTSP/1.0\r\nCSeq: 1\r\n\r\n".encode())
        return int(connection.recv(4096).split()[1])


def broadcaster(folder, name, video, url):
    command = [program("ffmpeg"), "-v", "error", "-re", "-stream_loop", -1, "-i", video, "-c", "copy"]
    return Process([*command, "-f", "flv", url], folder / f"{name}.log")


def test_a_site_shows_its_members_the_gated_stream_alone_and_kicks_who_is_latched(tmp_path, monkeypatch):
    clean, show = CLEAN.write(tmp_path / "clean.mp4"), SHOW.write(tmp_path / "show.mp4")
    ports = {port: free_port() for port in (9997, 8554, 1935, 8888, 8889)} | {
        8189: free_port(socket.SOCK_DGRAM)
    }
    with site_login() as ports[8000]:
        daemon = filterd_from(tmp_path, "site/filterd.yaml", ports)
        monkeypatch.setenv("MEDIAMTX_PASSWORD", "b7e1c09d44")
        monkeypatch.setenv(
            "MTX_AUTHHTTPADDRESS", f"http://mediamtx:publish@127.0.0.1:{daemon.port}/v1/mediamtx/login"
        )
        (tmp_path / "mediamtx.yml").write_text(
            example("site/mediamtx.yml", ports)
            + "webrtcIPsFromInterfaces: false\nwebrtcAdditionalHosts: [127.0.0.1]\n"
        )
        mediamtx = Process([program("mediamtx"), "mediamtx.yml"], tmp_path / "mediamtx.log", ports[9997])
        rtsp, rtmp, hls, webrtc = (f"127.0.0.1:{ports[port]}" for port in (8554, 1935, 8888, 8889))

        def until(condition):
            wait_for(condition, explain=lambda: f"{mediamtx.output}\n{daemon.output}")

        with mediamtx, daemon, Subscriber(daemon.mqtt_port) as heard:
            with broadcaster(tmp_path, "first", clean, f"rtmp://{rtmp}/raw/ana?key=member"):
                until(lambda: rtsp_status(ports[8554], "live/ana?key=member") == 200)
                assert rtsp_status(ports[8554], "live/ana") == 401
                assert rtsp_status(ports[8554], "raw/ana?key=member") == 401
                assert fetch(f"http://{hls}/raw/ana/index.m3u8?key=member")[0] == 401
                assert fetch(f"http://127.0.0.1:{ports[9997]}/v3/paths/list?key=member")[0] == 401
                with broadcaster(tmp_path, "direct", show, f"rtmp://{rtmp}/live/ana?key=member") as direct:
                    until(direct.popen.poll)
                pages = (
                    f"http://{hls}/live/ana/index.m3u8?key=member",
                    f"http://{webrtc}/live/ana/whep?key=member",
                )
                with (
                    Ffmpeg(tmp_path, "rtsp", f"rtsp://{rtsp}/live/ana?key=member") as player,
                    browser_watching(tmp_path, *pages) as browser,
                ):

                    def shown():
                        return [player.shown(), shown_in(browser, "hls"), shown_in(browser, "webrtc")]

                    until(lambda: all(set(frames) - {SLATE} for frames in shown()))
                    with broadcaster(tmp_path, "second", show, f"rtmp://{rtmp}/raw/ana?key=member") as second:
                        until(lambda: second.popen.poll() is not None)
                    until(lambda: "ana: removed" in daemon.output)
            seen = set().union(*shown())
            assert seen & set(range(SHOW.first, SHOW.first + SHOW.frames)), daemon.output
            assert not seen & SHOW.inserted
            assert "ana: latched, so its publisher was kicked" in daemon.output
            until(lambda: rtsp_status(ports[8554], "live/ana?key=member") == 404)
            until(
                lambda: heard.texts("filterd/ana/verdict")[-1] == heard.texts("filterd/ana/status")[-1] == ""
            )
            assert "ana" not in daemon.get("/metrics")[1].replace("analys", "")
            [ana] = json.loads(daemon.get("/v1/publishers/offline?token=admin")[1])["publishers"]
            assert (ana["name"], ana["override"]["latched"]) == ("ana", True)
            assert daemon.get("/v1/streams/ana/latch?token=admin", "DELETE")[0] == 200
            assert daemon.get("/v1/streams/ana/ban?token=admin", "PUT")[0] == 200
            with broadcaster(tmp_path, "banned", clean, f"rtmp://{rtmp}/raw/ana?key=member") as banned:
                until(banned.popen.poll)
            assert "banned, so its publisher was kicked" not in daemon.output  # the hook kept them out
    assert "b7e1c09d44" not in daemon.output
    assert "Traceback" not in daemon.output


def test_nginx_serves_no_segment_that_ends_in_the_first_frames_of_an_insert(tmp_path):
    clip = Clip(330, (range(208, 330),), gop=30, b_frames=0, size=(256, 144))
    video, folder, port = clip.write(tmp_path / "stage.mp4"), tmp_path / "hls/stage", free_port()
    folder.mkdir(parents=True)
    mediamtx = MediaMtx(tmp_path)
    daemon = filterd_from(tmp_path, "site/filterd-nginx.yaml", {8554: mediamtx.port})
    (tmp_path / "filterd-token.conf").write_text('proxy_set_header Authorization "Bearer view";\n')
    server = example("site/nginx.conf", {8080: port, 9580: daemon.port})
    server = server.replace("/etc/nginx", str(tmp_path)).replace("root /srv", f"root {tmp_path}")
    scratch = "".join(f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(
        f"user root; daemon off; pid nginx.pid; events {{}} http {{ access_log off; {scratch}\n{server} }}"
    )
    nginx = [program("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
    packager = [
        program("ffmpeg"),
        "-v",
        "error",
        "-re",
        "-i",
        video,
        "-c",
        "copy",
        "-f",
        "rtsp",
        "-rtsp_transport",
    ]
    packager += [
        "tcp",
        mediamtx.url("stage"),
        "-c",
        "copy",
        "-hls_time",
        1,
        "-hls_list_size",
        0,
        "-hls_flags",
    ]
    packager += ["temp_file", folder / "index.m3u8"]

    def as_soon_as_written(number):
        wait_for((folder / f"index{number}.ts").exists)
        return fetch(f"http://127.0.0.1:{port}/hls/stage/index{number}.ts")

    with mediamtx, daemon, Process(nginx, tmp_path / "nginx.log", port):
        wait_for(lambda: "stage: offline" in daemon.output)
        with Process(packager, tmp_path / "packager.log"), ThreadPoolExecutor(8) as viewers:
            answers = list(viewers.map(as_soon_as_written, range(8)))
        assert as_soon_as_written(6)[0] == fetch(f"http://127.0.0.1:{port}/hls/stage/index.m3u8")[0] == 403
    delivered = {n for status, body in answers if status == 200 for n in numbers(watch(io.BytesIO(body)))}
    assert delivered, daemon.output
    assert not delivered & clip.inserted
