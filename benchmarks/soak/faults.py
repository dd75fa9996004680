"""The soak's faults. Each is a context manager that does the harm, and mends it on leaving."""

import os
import random
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.soak.log import note
from tests.support.daemon import Filterd
from tests.support.servers import Process

_CALM_S = 25.0  # before the end, and between the faults of one lane
_RESTARTS_WITHIN = 0.25  # this share of the run, so that one daemon lives through the rest


@contextmanager
def killed(process: Process) -> Iterator[None]:
    process.kill()
    yield
    process.start()


@contextmanager
def signalled(process: Process, first: signal.Signals, last: signal.Signals) -> Iterator[None]:
    process.popen.send_signal(first)
    yield
    process.popen.send_signal(last)


frozen = partial(signalled, first=signal.SIGSTOP, last=signal.SIGCONT)
damaged = partial(signalled, first=signal.SIGUSR1, last=signal.SIGUSR2)


@contextmanager
def worker_killed(daemon: Filterd) -> Iterator[None]:
    """The youngest, so that the oldest lives long enough to show its memory."""

    def born(pid: int) -> tuple[int, int]:
        return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19]), pid

    os.kill(max(daemon.workers, key=born), signal.SIGKILL)
    yield


@contextmanager
def inference_stopped(daemon: Filterd, how: signal.Signals) -> Iterator[None]:
    """The daemon replaces a process that stays frozen, so that one may have gone when it is to be thawed."""
    for pid in (stopped := set(daemon.inference_processes)):
        os.kill(pid, how)
    yield
    for pid in stopped & set(daemon.inference_processes) if how == signal.SIGSTOP else ():
        os.kill(pid, signal.SIGCONT)


@dataclass(frozen=True)
class Fault:
    """It lasts between the two `seconds`, and may keep its `streams` from being judged."""

    name: str
    harm: Callable[[], AbstractContextManager[None]]
    seconds: tuple[float, float]
    streams: list[str]


class Chaos:
    """Lanes of faults run side by side. Each lane has its own generator, so a seed gives the same draws."""

    def __init__(self, log: Path, seed: int, duration_s: float, stopped: threading.Event) -> None:
        self._log, self._seed, self._stopped = log, seed, stopped
        self._began_s, self._duration_s = time.time(), duration_s

    def harm_cameras(self, cameras: dict[str, Process]) -> None:
        rng = random.Random(f"{self._seed} {min(cameras)}")
        kinds = [
            ("source killed", killed, (1, 5)),
            ("source frozen", frozen, (3, 25)),
            ("source gone", killed, (30, 120)),
            ("source damaged", damaged, (4, 12)),
        ]
        while True:
            for name, harm, seconds in rng.sample(kinds, len(kinds)):
                stream = rng.choice(sorted(cameras))
                if not self._rest(rng):
                    return
                self._inflict(Fault(name, partial(harm, cameras[stream]), seconds, [stream]), rng)

    def harm_servers(
        self, broker: Process, mediamtx: Process, daemon: Filterd, streams: list[str], muted: list[str]
    ) -> None:
        """The `muted` streams need the inference process."""
        rng = random.Random(f"{self._seed} servers")
        restart = Fault("daemon killed", partial(killed, daemon), (1, 3), streams)
        faults = [
            Fault("broker killed", partial(killed, broker), (3, 45), []),
            Fault("broker frozen", partial(frozen, broker), (3, 45), []),
            Fault("worker killed", partial(worker_killed, daemon), (0, 0), streams),
            Fault("mediamtx killed", partial(killed, mediamtx), (1, 10), streams),
            Fault("inference killed", partial(inference_stopped, daemon, signal.SIGKILL), (0, 0), muted),
            Fault("inference frozen", partial(inference_stopped, daemon, signal.SIGSTOP), (3, 30), muted),
        ]
        while self._rest(rng):
            if time.time() - self._began_s < max(_RESTARTS_WITHIN * self._duration_s, 2 * _CALM_S):
                self._inflict(Fault("broker killed", faults[0].harm, (12, 20), []), rng, restart)
                self._rest(rng)
            for number, fault in enumerate(rng.sample(faults, len(faults))):
                if number == 0 or self._rest(rng):
                    self._inflict(fault, rng)

    @property
    def _left_s(self) -> float:
        return self._began_s + self._duration_s - _CALM_S - time.time()

    def _rest(self, rng: random.Random) -> bool:
        """False once it is too late for another fault."""
        rest_s = rng.uniform(0.6, 1.4) * _CALM_S
        return rest_s < self._left_s and not self._stopped.wait(rest_s)

    def _inflict(self, fault: Fault, rng: random.Random, midway: Fault | None = None) -> None:
        """It ends when the mending begins, so a process's start-up counts towards the recovery."""
        lasts_s, start_s = min(rng.uniform(*fault.seconds), self._left_s), time.time()
        with fault.harm():
            self._stopped.wait(lasts_s)
            if midway:
                self._inflict(midway, rng)
                self._stopped.wait(lasts_s)
            note(self._log, "fault", name=fault.name, streams=fault.streams, start=round(start_s, 3))
        where = f" ({fault.streams[0]})" if len(fault.streams) == 1 else ""
        print(
            f"{start_s - self._began_s:6.0f} s  {fault.name}{where}, {time.time() - start_s:.0f} s",
            flush=True,
        )
