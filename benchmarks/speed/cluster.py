"""How soon a lost node's streams are judged again. Ray runs in network namespaces, with its default timings.

python -m benchmarks.speed.cluster
"""

import os
import signal
import tempfile
import time
from contextlib import ExitStack

from tests.support import cluster
from tests.support.daemon import Filterd
from tests.support.footage import with_faces, write_video
from tests.support.namespaces import isolated
from tests.support.servers import wait_for

STREAMS = "abcd"


def freeze(machine):
    for pid in machine.processes:
        os.kill(pid, signal.SIGSTOP)


def kill_processes(machine):
    for pid, command in machine.processes.items():
        if not command.startswith("sleep"):
            os.kill(pid, signal.SIGKILL)


FAULTS = {
    "worker killed": lambda machine: os.kill(cluster.workers(machine)[0], signal.SIGKILL),
    "node's processes killed": kill_processes,
    "node's power cut": lambda machine: machine.pull_the_plug(),
    "node frozen": freeze,
    "worker frozen": lambda machine: os.kill(cluster.workers(machine)[0], signal.SIGSTOP),
}


def measure(folder):
    cluster.prepare()
    video = write_video(folder / "clean.mp4", with_faces(4, [], fps=10), fps=10)
    streams = dict.fromkeys(STREAMS, cluster.CAMERA)
    with ExitStack() as stack:
        stack.enter_context(cluster.cameras(folder, video))
        stack.enter_context(cluster.head(folder))
        stack.enter_context(cluster.node(folder, 2))
        daemon = stack.enter_context(Filterd(folder, streams, cluster={"address": cluster.HEAD}))

        def unjudged():
            return [name for name in STREAMS if daemon.verdict(name).endswith("unjudged")]

        for number, (name, fault) in enumerate(FAULTS.items(), 3):
            with cluster.node(folder, number) as machine:
                wait_for(
                    lambda: cluster.pulled_by(machine) == 2 and not unjudged(),
                    200,
                    lambda: daemon.output,
                )
                began_s = time.monotonic()
                fault(machine)
                wait_for(unjudged)
                noticed_s = time.monotonic() - began_s
                wait_for(lambda: not unjudged(), explain=lambda: daemon.output)
                judged_s = time.monotonic() - began_s
                print(f"{name}: unjudged after {noticed_s:.1f} s, judged again after {judged_s:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        print(isolated(measure, temporary), end="")
