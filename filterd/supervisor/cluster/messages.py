"""The messages between the daemon and its Ray driver. A `worker_id` names one worker and its successors."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import filterd


def build_id() -> str:
    """Returns a hash of this code.

    All nodes need the same: messages are pickled, and verdicts must not vary.
    """
    digest, package = hashlib.sha256(), Path(filterd.__file__).parent
    for path in sorted(package.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:8]


@dataclass(frozen=True, slots=True)
class JoinCluster:
    """The order to join a cluster, which the driver gets first.

    Workers admit only the holder of `certificate`.
    """

    address: str
    build_id: str
    certificate: str


@dataclass(frozen=True, slots=True)
class WorkerRequest:
    """A request for a worker, which ends any that has this `worker_id`.

    It is answered by the `WorkerAddress` of the next. With `elsewhere`, another node is tried first.
    """

    worker_id: int
    cpus: float
    elsewhere: bool


@dataclass(frozen=True, slots=True)
class ReleaseWorker:
    """An order to end a worker, and to start no other in its place."""

    worker_id: int


@dataclass(frozen=True, slots=True)
class WorkerAddress:
    """The address at which a worker waits for the daemon. At `node_port` is its node's Ray."""

    worker_id: int
    host: str
    port: int
    certificate: str
    node_port: int


@dataclass(frozen=True, slots=True)
class ClusterCapacity:
    """The number of CPUs in the cluster, which the driver reports every second."""

    cpus: int


@dataclass(frozen=True, slots=True)
class ClusterProblem:
    """The reason why a requested worker has not started or, without a `worker_id`, why the driver ends."""

    text: str
    worker_id: int | None = None
