"""What streams that come and go on MediaMTX leave behind: python -m benchmarks.speed.churn [STREAMS]

Each has a name of its own, is judged, gets its public path, and ends.
"""

import re
import sys
import tempfile
import time
from pathlib import Path

from tests.support.daemon import Filterd, Subscriber
from tests.support.numbered import Clip
from tests.support.servers import MediaMtx, Process, free_port, program, wait_for

AT_ONCE, ROUNDS = 5, 5
_ANYONE = [{"user": "any", "permissions": [{"action": action} for action in ("publish", "read", "api")]}]


def footprint(pid: int) -> str:
    status = Path(f"/proc/{pid}/status").read_text()
    memory_kib, threads = map(int, re.findall(r"(?:VmRSS|Threads):\s+(\d+)", status))
    files = len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return f"{memory_kib / 1024:.1f} MiB, {threads} threads, {files} files"


def come_and_go(mediamtx: MediaMtx, daemon: Filterd, video: Path, names: list[str]) -> None:
    command = [program("ffmpeg"), "-v", "error", "-re", "-stream_loop", -1, "-i", video]
    for name in names:
        command += ["-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", mediamtx.url(f"raw/{name}")]
    with Process(command, video.with_suffix(".log")):
        for name in names:
            while (
                f"publishing to path 'live/{name}'" not in mediamtx.output
                or f"{name}: allow" not in daemon.output
            ):
                assert daemon.popen.poll() is None, daemon.output
                time.sleep(0.3)


def report(count: int, daemon: Filterd) -> None:
    wait_for(lambda: daemon.output.count(": removed") >= count, 120)
    time.sleep(2)
    with Subscriber(daemon.mqtt_port) as heard:
        time.sleep(1)
    series = sum(not line.startswith("#") for line in daemon.get("/metrics")[1].splitlines())
    print(
        f"after {count}: supervisor {footprint(daemon.popen.pid)}; "
        f"children {[*map(footprint, daemon.children)]}; "
        f"{series} series; retained {[message.topic for message in heard.received]}; "
        f"{daemon.metric('filterd_worker_restarts_total'):.0f} worker restarts",
        flush=True,
    )


def main(streams: int = 500) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, api = Path(scratch), f"127.0.0.1:{free_port()}"
        video = Clip(50, fps=10, gop=5, b_frames=0, size=(160, 90)).write(folder / "clip.mp4")
        with MediaMtx(folder, api=True, apiAddress=api, authInternalUsers=_ANYONE) as mediamtx:
            discover = {
                "api": f"http://{api}",
                "rtsp": mediamtx.url(""),
                "policy": "faces",
                "max_streams": 20,
            }
            with Filterd(folder, {}, discover=discover) as daemon:
                for first in range(0, streams, AT_ONCE):
                    come_and_go(mediamtx, daemon, video, [f"s{n}" for n in range(first, first + AT_ONCE)])
                    if (first + AT_ONCE) % (streams // ROUNDS) == 0:
                        report(first + AT_ONCE, daemon)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
