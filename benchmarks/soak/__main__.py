"""Eight RTSP streams through the real daemon, MediaMTX and Mosquitto, under random faults.

    python -m benchmarks.soak CORPUS [--minutes 60] [--seed 1] [--streams 8] [--keep FOLDER]
    python -m benchmarks.soak.checks FOLDER/soak.jsonl     # the report again, from the raw log

Exits with 1 if a check fails. docs/measurements/soak.md explains the faults and the checks.
"""

import argparse
import json
import os
import re
import sys
import threading
import time
import urllib.request
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from functools import partial
from http.client import HTTPException
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from scipy.signal import resample_poly

from benchmarks.soak.camera import FPS, SOUND_RATE
from benchmarks.soak.checks import report
from benchmarks.soak.faults import Chaos
from benchmarks.soak.log import note, read_log
from benchmarks.speed.latency import NEWS_S, PAIR_S, PAIRS, cpu_s, write_footage
from filterd.config import MqttSettings
from filterd.inference.hub import cache_dir
from filterd.inference.whisper import RATE
from tests.support.daemon import FACES, Filterd, Subscriber
from tests.support.servers import MediaMtx, Mosquitto, Process, free_port, wait_for
from tests.support.speech import spoken

_LOGGED = re.compile(r"\b(s\d+): ((?:allow|block) \(.*\) from .* s)$", re.MULTILINE)
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_FAMILY = {"block": [*FACES["faces"]["block"], "topic:guns"], "mute": ["list:profanity", "elephant"]}
_OWN, _WATCHED = MUTED = ["s0", "s1"]  # by the stream's own policy, and by that of a profile


def write_sentence(path: Path) -> None:
    """One second into each pair of shots, a voice says a listed word."""
    said = resample_poly(spoken("the class has found two elephants in the garden"), SOUND_RATE, RATE)
    samples = np.pad(said, (SOUND_RATE, (PAIR_S - 1) * SOUND_RATE - len(said)))
    path.write_bytes((32767 * samples.clip(-1, 1)).astype(">i2").tobytes())


def camera(video: Path, server: MediaMtx, name: str, share: float, log: Path) -> Process:
    """It begins this `share` into the footage, so that the inserts do not come all at once."""
    first_frame = int(share * PAIRS * PAIR_S * FPS)
    module = ["env", "-C", Path(__file__).parents[2], sys.executable, "-m", "benchmarks.soak.camera"]
    sound = [log.with_name("sentence")] if name in MUTED else []
    return Process([*module, video, server.url(name), first_frame, log, *sound], log.with_name(f"{name}.log"))


class Witness:
    """Notes what can be seen of the daemon from outside. What does not answer is not noted."""

    def __init__(self, log: Path, daemon: Filterd, api_port: int, others: list[Process]) -> None:
        self._log, self._daemon, self._api_port, self._others = log, daemon, api_port, others

    def hear(self, topic: str, payload: bytes, retained: bool) -> None:
        if (kind := topic.rpartition("/")[2]) in ("events", "verdict") and payload and not retained:
            event = json.loads(payload)
            note(self._log, "profile" if event.get("profile") else kind, event=event)

    def watch(self, stopped: threading.Event) -> None:
        with _DIRECT.open(f"{self._daemon.url}/live/{_WATCHED}.ts?token=ana", timeout=15) as reply:
            while reply.read1() and not stopped.is_set():
                pass

    def ask_daemon(self) -> dict[str, str]:
        asked_s = time.time()
        streams = json.loads(self._daemon.get("/v1/streams?token=view")[1])["streams"]
        verdicts = {one["name"]: "{verdict} {reason}".format(**one["verdict"]) for one in streams}
        note(self._log, "shown", asked=round(asked_s, 3), verdicts=verdicts)
        return verdicts

    def ask_mediamtx(self) -> None:
        with _DIRECT.open(f"http://127.0.0.1:{self._api_port}/v3/paths/list", timeout=5) as reply:
            paths = json.load(reply)["items"]
        note(self._log, "read", streams=[path["name"] for path in paths if path["readers"]])

    def measure(self) -> None:
        roles = {process.popen.pid: "other" for process in self._others}
        roles |= dict.fromkeys(self._daemon.children, "helper") | dict.fromkeys(
            self._daemon.workers, "worker"
        )
        for pid, role in (roles | {self._daemon.popen.pid: "supervisor", os.getpid(): "other"}).items():
            with suppress(OSError, KeyError):  # it has gone
                status = dict(re.findall(r"(\w+):\s+(\d+)", Path(f"/proc/{pid}/status").read_text()))
                sizes = {"mb": int(status["VmRSS"]) * 1024 / 1e6, "threads": int(status["Threads"])}
                sizes["descriptors"] = len(list(Path(f"/proc/{pid}/fd").iterdir()))
                note(self._log, "process", pid=pid, role=role, cpu_s=cpu_s([pid]), **sizes)


def every(period_s: float, look: Callable[[], object], stopped: threading.Event) -> None:
    while not stopped.wait(period_s):
        with suppress(OSError, HTTPException):
            look()


def soak(video: Path, folder: Path, names: list[str], duration_s: float, seed: int) -> Path:
    log, api_port, stopped = folder / "soak.jsonl", free_port(), threading.Event()
    write_sentence(folder / "sentence")
    with ExitStack() as stack:
        broker = stack.enter_context(Mosquitto(folder, persistent=True))
        api = {"api": True, "apiAddress": f"127.0.0.1:{api_port}"}
        anyone = [{"user": "any", "permissions": [{"action": a} for a in ("publish", "read", "api")]}]
        server = stack.enter_context(
            MediaMtx(folder, hls=False, webrtc=False, authInternalUsers=anyone, **api)
        )
        cameras = {
            name: stack.enter_context(camera(video, server, name, number / len(names), log))
            for number, name in enumerate(names)
        }
        streams = {name: {"url": server.url(name)} for name in names}
        streams[_OWN]["policy"] = "family"
        family = {
            "policies": FACES | {"family": _FAMILY},
            "profiles": {"ana": {"policy": "family", "token": "ana"}},
        }
        daemon = Filterd(
            folder, streams, mqtt={"url": broker.url}, workers=2, detector={}, models={}, **family
        )
        witness = Witness(log, daemon, api_port, [broker, server, *cameras.values()])
        subscriber = Subscriber(broker.port, client_id="soak", clean_session=False)
        subscriber.client.on_message = lambda _, __, one: witness.hear(one.topic, one.payload, one.retain)
        stack.enter_context(subscriber)
        stack.enter_context(daemon)
        busy = f"The streams were never all judged at once. Is the machine busy? See {daemon.log}"
        wait_for(lambda: "block unjudged" not in witness.ask_daemon().values(), 120, lambda: busy)
        inserts = {"period": PAIR_S * FPS, "insert": NEWS_S * FPS}
        note(log, "began", seed=seed, streams=names, muted=MUTED, valid_s=MqttSettings().valid_s, **inserts)
        chaos, lanes = Chaos(log, seed, duration_s, stopped), (names[::2], names[1::2])
        with ThreadPoolExecutor(7) as pool:
            jobs = [
                pool.submit(every, 0.5, witness.ask_daemon, stopped),
                pool.submit(every, 0.5, witness.ask_mediamtx, stopped),
                pool.submit(every, 0.5, partial(witness.watch, stopped), stopped),
                pool.submit(every, 5, witness.measure, stopped),
                pool.submit(chaos.harm_servers, broker, server, daemon, names, MUTED),
                *(pool.submit(chaos.harm_cameras, {name: cameras[name] for name in lane}) for lane in lanes),
            ]
            try:
                wait(jobs, duration_s, FIRST_EXCEPTION)
            finally:
                stopped.set()
        for job in jobs:
            job.result()
        note(log, "ended")
        daemon.popen.terminate()
        daemon.popen.wait(60)
        time.sleep(1)
        for stream, text in _LOGGED.findall(daemon.output):
            note(log, "logged", stream=stream, text=text)
    return log


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--streams", type=int, default=8, choices=range(2, 65), metavar="N")
    parser.add_argument("--keep", type=Path, help="where to make the run's folder; by default, in the cache")
    arguments = parser.parse_args()
    cache = cache_dir() / "benchmarks"
    for parent in (cache, kept := (arguments.keep or cache).absolute()):
        parent.mkdir(parents=True, exist_ok=True)
    if not (video := cache / "soak.mp4").exists():
        (draft := video.with_suffix(".part.mp4")).unlink(missing_ok=True)
        write_footage(arguments.corpus, draft, 360).rename(video)
    folder = Path(mkdtemp(prefix="soak-", dir=kept))
    print(f"The logs are in {folder}", flush=True)
    names = [f"s{number}" for number in range(arguments.streams)]
    sys.exit(not report(read_log(soak(video, folder, names, 60 * arguments.minutes, arguments.seed))))


if __name__ == "__main__":
    main()
