"""A real Ray cluster. Use it only in a scenario of `namespaces.isolated`."""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.namespaces import HERE, Machine
from tests.support.servers import MediaMtx, Process, wait_for

HEAD = f"{HERE}:6379"
RTSP_PORT, PASSWORD = 8554, "s3cret-of-the-camera"
CAMERA = {"url": f"rtsp://{HERE}:{RTSP_PORT}/tv", "username": "viewer", "password": PASSWORD}
# Ray gives up on a start that takes 30 s, as it may on a loaded machine.
_START = ["sh", "-c", '"$@" || "$@" || "$@"', "sh", Path(sys.executable).with_name("ray"), "start", "--block"]
_START += ["--object-store-memory=80000000", "--include-log-monitor=false"]


def prepare():
    """Gives Ray its token, and returns the folder of its files."""
    assert os.getpid() == 1, "Ray must not run where there is a route out"
    # On a file system that ends with the namespace, at a path short enough for Ray's sockets.
    subprocess.run(["mount", "-t", "tmpfs", "none", "/dev/shm"], check=True)
    os.environ.update(
        RAY_USAGE_STATS_ENABLED="0",
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN=os.urandom(16).hex(),
        RAY_TMPDIR=tempfile.mkdtemp(dir="/dev/shm"),
        RAY_worker_niceness="0",
        RAY_enable_worker_prestart="0",
        RAY_prestart_worker_first_driver="0",
    )
    return Path(os.environ["RAY_TMPDIR"])


@contextmanager
def head(folder):
    """Here, beside the daemon, with no CPUs for workers."""
    # Even without usage reports, it asks for the cloud's metadata. This proxy is a closed port of our own.
    command = ["env", "http_proxy=http://127.0.0.1:9", *_START, "--head", f"--node-ip-address={HERE}"]
    command += ["--num-cpus=0", "--include-dashboard=false", "--disable-usage-stats", "--no-monitor"]
    log = folder / "head.log"
    log.unlink(missing_ok=True)
    with Process(command, log) as process:
        wait_for(lambda: "Ray runtime started" in process.output, 120, lambda: process.output)
        yield process


@contextmanager
def node(folder, number):
    with ExitStack() as stack:
        machine = stack.enter_context(Machine(folder, number))
        shared, own = (Path(os.environ["RAY_TMPDIR"], name) for name in ("ray", f"machine{number}"))
        own.mkdir(exist_ok=True)
        subprocess.run([*machine.enter, "mount", "--bind", own, shared], check=True)
        command = [*_START, f"--address={HEAD}", f"--node-ip-address={machine.address}", "--num-cpus=1"]
        stack.enter_context(machine.run(command, "ray"))
        yield machine


@contextmanager
def cameras(folder, video):
    """Plays the video at `CAMERA`."""
    server = MediaMtx(folder, PASSWORD, rtspAddress=f":{RTSP_PORT}")
    server.port = RTSP_PORT
    with server, server.publisher(video, "tv"):
        yield


def workers(machine):
    return [pid for pid, command in machine.processes.items() if command.startswith("ray::WorkerActor.work")]


def inference_processes(machine):
    return [pid for pid, command in machine.processes.items() if "filterd.inference.process" in command]


def pulled_by(machine):
    """How many streams the machine takes from the camera."""
    table = subprocess.run([*machine.enter, "cat", "/proc/net/tcp"], capture_output=True, text=True).stdout
    return table.count(f":{RTSP_PORT:04X} 01 ")
