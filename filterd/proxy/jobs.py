"""What is asked of a judging process, and its answer."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from filterd.analysis.observations import Finding


class JobKind(Enum):
    """What a judging process is to do with a job's bytes.

    `SILENCE` copies a segment of sound with silence in it. `INDEX` and `SPAN` are for a large MP4.
    """

    FILE = auto()
    SEGMENT = auto()
    PICTURE = auto()
    SILENCE = auto()
    INDEX = auto()
    SPAN = auto()


@dataclass(frozen=True, slots=True)
class Job:
    """Bytes for a judging process, and what it is to do with them.

    `lead` is the video that the client fetched just before a segment. A span lies at `offset` in its file,
    whose header is `init`.
    """

    policy: str
    data: bytes
    kind: JobKind = JobKind.FILE
    init: bytes = b""
    lead: bytes = b""
    lead_ends_blocked: bool = False
    offset: int = 0
    silenced_s: tuple[tuple[float, float], ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class SampleIndex:
    """Where an MP4's pictures lie, in the order of the file. `keys` and `spans` are numbers of pictures."""

    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    keys: NDArray[np.int64]
    spans: NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class JobResult:
    """A judging process's answer to a job.

    `reason` is why it is blocked, and `problem` why it could not all be judged. A result is not `lasting` if
    the same bytes could fare better another time. `findings` has each genre and topic that was seen, and
    `times_s` are a segment's start and end by its own clock.
    """

    reason: str | None = None
    problem: str | None = None
    slate: bytes | None = None
    has_video: bool = True
    has_key: bool = False
    ends_blocked: bool = False
    lasting: bool = True
    is_picture: bool = False
    findings: tuple[Finding, ...] = ()
    times_s: tuple[float, float] | None = None
    index: SampleIndex | None = None
