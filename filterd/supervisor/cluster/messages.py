"""What the daemon and its Ray driver say to each other. A `worker_id` is a place for a worker."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import filterd


def build_id() -> str:
    """Names this code. All nodes need the same: messages are pickled, and verdicts must not vary."""
    digest, package = hashlib.sha256(), Path(filterd.__file__).parent
    for path in sorted(package.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:8]


@dataclass(frozen=True, slots=True)
class JoinCluster:
    """The driver's first message. Workers admit only the holder of `certificate`."""

    address: str
    build_id: str
    certificate: str


@dataclass(frozen=True, slots=True)
class WorkerRequest:
    """Ends the post's worker, if it has one, and is met by the `WorkerAddress` of the next."""

    worker_id: int
    cpus: float
    elsewhere: bool


@dataclass(frozen=True, slots=True)
class ReleaseWorker:
    worker_id: int


@dataclass(frozen=True, slots=True)
class WorkerAddress:
    """Where a worker waits for the daemon. At `node_port` is its node's Ray."""

    worker_id: int
    host: str
    port: int
    certificate: str
    node_port: int


@dataclass(frozen=True, slots=True)
class ClusterCapacity:
    cpus: int


@dataclass(frozen=True, slots=True)
class ClusterProblem:
    """Why a post has no worker yet or, without a post, why the driver ends."""

    text: str
    worker_id: int | None = None
