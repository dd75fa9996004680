"""Real servers and clients, started on loopback for one test."""

import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
import yaml

_TOOLS = Path(__file__).parents[2] / ".tools"
_FOLDERS = [_TOOLS / "bin", _TOOLS / "env/bin", _TOOLS / "env/sbin", "/usr/sbin"]
_SEARCHED = os.pathsep.join([os.environ["PATH"], *map(str, _FOLDERS)])


def program(name):
    """Its path. The test is skipped if it is not installed, which fails under CI=true."""
    return shutil.which(name, path=_SEARCHED) or pytest.skip(f"{name} is not installed")


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, timeout_s=60, explain=str):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {timeout_s} s\n{explain()}"
        time.sleep(0.03)
    return value


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Process:
    """A program in a process group of its own, with its output in a file. Leaving the `with` kills it."""

    environment = None

    def __init__(self, command, log, port=None):
        self.command, self.log, self.port = [str(part) for part in command], Path(log), port

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def start(self):
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.log.parent,
                env=self.environment,
                start_new_session=True,
            )
        if self.port:
            wait_for(lambda: listens(self.port) or self.popen.poll() is not None, explain=lambda: self.output)
            assert self.popen.poll() is None, self.output
        return self

    def kill(self):
        if self.popen.poll() is None:
            os.killpg(self.popen.pid, signal.SIGKILL)
            self.popen.wait()

    def freeze(self):
        self.popen.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.popen.send_signal(signal.SIGCONT)


class Mosquitto(Process):
    """`settings` are further lines of mosquitto.conf. A `persistent` one saves every change at once."""

    def __init__(self, folder, settings="allow_anonymous true", persistent=False):
        port = free_port()
        if persistent:
            settings += f"\npersistence true\npersistence_location {folder}/\nmax_queued_messages 0"
            settings += "\nautosave_interval 1\nautosave_on_changes true"
        config = folder / f"mosquitto-{port}.conf"
        # Started as root, it would switch to a user who cannot read the test's folder.
        config.write_text(f"user root\nlistener {port} 127.0.0.1\n{settings}\n")
        super().__init__([program("mosquitto"), "-c", config], config.with_suffix(".log"), port)
        self.url = f"mqtt://127.0.0.1:{port}"


class MediaMtx(Process):
    """RTSP, WebRTC and HLS. Anyone may publish; with a `password`, only the user `viewer` may read."""

    def __init__(self, folder, password=None, **settings):
        port, self.webrtc_port, self.hls_port = free_port(), free_port(), free_port()
        reader = {"user": "viewer", "pass": password} if password else {"user": "any"}
        defaults = {
            "rtspAddress": f"127.0.0.1:{port}",
            "rtspTransports": ["tcp"],
            "rtmp": False,
            "srt": False,
            "hlsAddress": f"127.0.0.1:{self.hls_port}",
            "hlsVariant": "mpegts",
            "webrtcAddress": f"127.0.0.1:{self.webrtc_port}",
            "webrtcLocalUDPAddress": f"127.0.0.1:{free_port(socket.SOCK_DGRAM)}",
            "webrtcIPsFromInterfaces": False,
            "webrtcAdditionalHosts": ["127.0.0.1"],
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {**reader, "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        config = folder / f"mediamtx-{port}.yml"
        config.write_text(yaml.safe_dump(defaults | settings))
        super().__init__([program("mediamtx"), config], config.with_suffix(".log"), port)

    def url(self, path):
        return f"rtsp://127.0.0.1:{self.port}/{path}"

    def publisher(self, video, path, loop=True):
        """FFmpeg sending a file as it is, in real time. Use it in a `with`."""
        command = [program("ffmpeg"), "-v", "error", "-re", "-stream_loop", -1 if loop else 0, "-i", video]
        command += ["-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", self.url(path)]
        return Process(command, self.log.with_name(f"publisher-{path.replace('/', '-')}.log"))


CHROMIUM_FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-features=WebRtcHideLocalIpsWithMdns,MediaRouter",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--allow-loopback-in-peer-connection",
    "--autoplay-policy=no-user-gesture-required",
    "--enable-logging=stderr",
]


def chromium(folder, url, *flags):
    """A headless browser on this page, which can reach nothing but loopback. Use it in a `with`."""
    command = [
        program("chromium"),
        *CHROMIUM_FLAGS,
        f"--user-data-dir={folder / 'chromium'}",
    ]
    return Process([*command, *flags, url], folder / "chromium.log")


def certificate(folder, name="127.0.0.1"):
    """The files of a self-signed certificate for this IP address, and of its key."""
    cert, key = folder / f"{name}.crt", folder / f"{name}.key"
    command = [program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}"]
    command += ["-addext", f"subjectAltName=IP:{name}", "-out", cert, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return cert, key
