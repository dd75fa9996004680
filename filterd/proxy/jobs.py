"""What is asked of a judging process, and its answer."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Job:
    """A whole file, or a segment. `lead` is the video that the client fetched just before the segment."""

    policy: str
    data: bytes
    is_segment: bool = False
    init: bytes = b""
    lead: bytes = b""
    lead_ends_blocked: bool = False


@dataclass(frozen=True, slots=True)
class Outcome:
    """`reason` is why it is blocked, and `problem` why it could not all be judged.

    An outcome is not `lasting` if the same bytes could fare better another time.
    """

    reason: str | None = None
    problem: str | None = None
    slate: bytes | None = None
    has_video: bool = True
    has_key: bool = False
    ends_blocked: bool = False
    lasting: bool = True
