"""The messages between the supervisor and its workers.

A `key` names one run of one stream, so that late messages of a stopped run are not taken for its successor's.
"""

from dataclasses import dataclass

from filterd.analysis.pardons import Pardon
from filterd.archive.recorder import ArchiveBatch
from filterd.config import Config, StreamSettings
from filterd.core.events import Event, Status
from filterd.delivery.channel import Viewing
from filterd.engine import EngineSettings
from filterd.gate.items import GateItem
from filterd.processes.limits import Limits
from filterd.review.recorder import BlockedFootage
from filterd.state.usage import StreamUsage

REPORT_S = 0.5
WORKER_LIMITS = Limits(capped=False)


@dataclass(frozen=True, slots=True)
class ProfileViewing:
    """A request for video that is gated by a profile's policy too.

    `meaning` changes whenever what that policy says does. With a `refusal`, the profile may watch nothing.
    """

    profile: str
    viewing: Viewing
    policy: str
    meaning: str = ""
    refusal: str | None = None


@dataclass(frozen=True, slots=True)
class GateControl:
    """What a stream's gates are to do.

    Without a viewing there is no gate for viewers who have no profile. `override` is as a `Gate` takes it.
    """

    viewing: Viewing | None = None
    override: str | None = None
    profiles: tuple[ProfileViewing, ...] = ()


@dataclass(frozen=True, slots=True)
class Configure:
    """The configuration, which is a worker's first command. A later one is for runs that start after it.

    A worker that is `remote` may be the one to run its node's inference process.
    """

    config: Config
    preload: bool = False
    remote: bool = False

    @classmethod
    def of(cls, config: Config) -> Configure:
        """Makes one without what a worker has no use for: the tokens, and other streams' logins."""
        keys = (*EngineSettings.model_fields, "webrtc", "archive", "review", "state_dir")
        remote = config.cluster is not None
        needed = Config(**{key: getattr(config, key) for key in keys})
        return cls(needed, remote or bool(config.most_transient_streams), remote)


@dataclass(frozen=True, slots=True)
class StartStream:
    """An order to run a stream from position `start_s`.

    Only if it is `outlined` do its shots come with the frames that the search by sketch needs.
    """

    key: int
    settings: StreamSettings
    start_s: float
    outlined: bool = True


@dataclass(frozen=True, slots=True)
class ChangePolicy:
    """An order to judge a running stream by this policy, as the last `Configure` defines it."""

    key: int
    policy: str


@dataclass(frozen=True, slots=True)
class ChangePardons:
    """New pardons for all of a worker's streams, and the ids of those that hold no longer."""

    granted: tuple[Pardon, ...]
    withdrawn: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ControlGate:
    """An order that sets what a stream's gate is to do."""

    key: int
    gate_control: GateControl


@dataclass(frozen=True, slots=True)
class StopStream:
    """An order to end a run."""

    key: int


@dataclass(frozen=True, slots=True)
class WhipOffer:
    """A WHIP publisher's offer. It is met by a `WhipAnswer`."""

    key: int
    session: str
    sdp: str


@dataclass(frozen=True, slots=True)
class WhipCandidates:
    """Further ICE candidates of a WHIP publisher, as a fragment of SDP."""

    key: int
    session: str
    fragment: str


@dataclass(frozen=True, slots=True)
class WhipHangUp:
    """An order to end a WHIP publisher's session, or without a name whichever there is."""

    key: int
    session: str | None


@dataclass(frozen=True, slots=True)
class StreamReport:
    """A stream's status, and all that it has produced since its last report.

    The stream's own loop sends one at once for news, and else every `REPORT_S`. Silence is a hang.
    """

    key: int
    status: Status
    position_s: float
    events: tuple[Event, ...] = ()
    usage: StreamUsage | None = None
    archive_batch: ArchiveBatch | None = None
    judged_s: float = 0.0
    finite: bool | None = None
    retracts: bool = False
    retracts_for: tuple[str, ...] = ()  # profiles
    blocked_footage: BlockedFootage | None = None


@dataclass(frozen=True, slots=True)
class PolicyRefused:
    """The answer to a `ChangePolicy` that the running stream cannot follow, so that it must start again."""

    key: int


@dataclass(frozen=True, slots=True)
class SourceClosed:
    """The news that a run's connection to its source is closed for good."""

    key: int


@dataclass(frozen=True, slots=True)
class WhipAnswer:
    """The answer to a `WhipOffer`. With neither `sdp` nor `refusal`, the stream is not ready yet."""

    session: str
    sdp: str = ""
    refusal: str | None = None


@dataclass(frozen=True, slots=True)
class GateOutput:
    """What has left a stream's gate for one viewing."""

    key: int
    viewing: int
    items: tuple[GateItem, ...]


@dataclass(frozen=True, slots=True)
class InferenceState:
    """Why the inference process that a remote worker runs cannot answer, or nothing once it can."""

    problem: str


WorkerCommand = (
    ChangePardons
    | ChangePolicy
    | Configure
    | StartStream
    | ControlGate
    | StopStream
    | WhipOffer
    | WhipCandidates
    | WhipHangUp
)
WorkerMessage = InferenceState | PolicyRefused | StreamReport | SourceClosed | WhipAnswer | GateOutput
