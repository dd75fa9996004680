"""The one interface that every kind of evidence has."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from filterd.analysis.break_signs import BreakSignFinder
from filterd.analysis.costs import StageCosts
from filterd.analysis.observations import Finding, Interest, Observation
from filterd.analysis.pardons import PardonMatcher
from filterd.analysis.sampler import Frame
from filterd.analysis.scenes import RecentScenes
from filterd.analysis.stretches import StretchSamples
from filterd.core.events import Event, Genre
from filterd.features.genre.stretch import Stretch
from filterd.features.sample import Sample
from filterd.inference.detector import Detection

SHED_GENRE = 1
SHED_OPTIONAL_LOOKS = 2

Output = Observation | Event


@dataclass(slots=True)
class StreamContext:
    """What the kinds of evidence of one stream share with each other and with the stream's owner.

    The owner raises `shed` under overload. Any kind may ask for more looks with `alert_until_s`. The archive
    listens through `on_look` and `on_stretch`, which are called before the verdict on that video is final.
    With `keeps_scenes`, each such stretch has SigLIP's vector if it can be had. The review listens through
    `on_flag`, which is given the strongest hit of each look that speaks for a block.
    """

    costs: StageCosts
    shed: int = 0
    looks: int = 0
    closer_looks: int = 0
    person_checks: Counter[str] = field(default_factory=Counter)
    alert_until_s: float = -math.inf
    scenes: RecentScenes = field(default_factory=RecentScenes)
    keeps_scenes: bool = False
    break_signs: BreakSignFinder = field(default_factory=BreakSignFinder)
    pardons: PardonMatcher = field(default_factory=PardonMatcher)
    topics_seen: dict[str, Finding] = field(default_factory=dict)
    has_ended: bool = False  # nothing follows the run that is being finished, so an answer is worth a wait
    went_unanswered: bool = False  # SigLIP left some video unjudged, which it might judge another time
    on_look: Callable[[float, Finding | None, Sample], None] = lambda *_: None
    on_flag: Callable[[Frame, Detection], None] = lambda *_: None
    on_stretch: Callable[[StretchSamples, Stretch, Genre], None] = lambda *_: None


class Evidence(ABC):
    """One kind of evidence about one stream. The observer keeps its `interests` up to date."""

    interests: Sequence[Interest] = ()

    @abstractmethod
    def step(self, frame: Frame) -> Sequence[Output]:
        """Takes the next frame, and returns what has become known. That may be about earlier frames."""

    @abstractmethod
    def finish(self, end_s: float) -> Sequence[Output]:
        """Settles all that is open, as no more frames follow. A later `step` starts afresh.

        Video that cannot be decided on any more is reported with a finding of the rank `UNJUDGED`.
        """

    @abstractmethod
    def decided_until(self, interest: Interest) -> float:
        """Returns the position before which no new observation will start. Video waits behind it."""


@dataclass(frozen=True, slots=True)
class EvidenceKind:
    """A kind of evidence with its models loaded, from which each stream gets an `Evidence` of its own.

    `labels` are those that it can find, each with its category if it has one, and `delay_s` is the longest
    that it takes to decide. `require` is given a user's name, and raises ModelError if the models are not
    fit to block by. A kind that is `always` on holds video back even when none of its labels is wanted.
    """

    name: str
    labels: Mapping[str, str | None]
    delay_s: float
    new_evidence: Callable[[StreamContext], Evidence]
    require: Callable[[str], object] = lambda _: None
    always: bool = False
