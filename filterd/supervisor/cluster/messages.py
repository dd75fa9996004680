"""What the daemon and its Ray driver say to each other. A `post` is a place for a worker."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import filterd


def build() -> str:
    """Names this code. All nodes need the same: messages are pickled, and verdicts must not vary."""
    digest, package = hashlib.sha256(), Path(filterd.__file__).parent
    for path in sorted(package.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:8]


@dataclass(frozen=True, slots=True)
class Join:
    """The driver's first message. Workers admit only the holder of `certificate`."""

    address: str
    build: str
    certificate: str


@dataclass(frozen=True, slots=True)
class Want:
    """Ends the post's worker, if it has one, and is met by the `Door` of the next."""

    post: int
    cpus: float
    elsewhere: bool


@dataclass(frozen=True, slots=True)
class Dismiss:
    post: int


@dataclass(frozen=True, slots=True)
class Door:
    """Where a worker waits for the daemon. At `node_port` is its node's Ray."""

    post: int
    host: str
    port: int
    certificate: str
    node_port: int


@dataclass(frozen=True, slots=True)
class Capacity:
    cpus: int


@dataclass(frozen=True, slots=True)
class Trouble:
    """Why a post has no worker yet or, without a post, why the driver ends."""

    text: str
    post: int | None = None
