"""The observer, which looks at a stream once for all of its judges."""

from collections.abc import Sequence, Set

from filterd.analysis.costs import StageCosts
from filterd.analysis.evidence import EvidenceKind, Output, StreamContext
from filterd.analysis.observations import Interest
from filterd.analysis.sampler import Frame, Sampler
from filterd.analysis.speech import SpeechEvidence
from filterd.core.picture import Picture


class Observer:
    """Shows each picture of one stream to every kind of evidence, in the order of `kinds`."""

    def __init__(self, kinds: Sequence[EvidenceKind], costs: StageCosts) -> None:
        self.context = StreamContext(costs)
        self._sampler = Sampler()
        self._evidence = {kind.name: kind.new_evidence(self.context) for kind in kinds}
        self._quickest_first = [self._evidence[kind.name] for kind in sorted(kinds, key=lambda k: k.delay_s)]
        self._interests: Set[Interest] = frozenset()

    @property
    def speech(self) -> SpeechEvidence | None:
        """The evidence that is given sound and subtitles besides the pictures."""
        return next((each for each in self._evidence.values() if isinstance(each, SpeechEvidence)), None)

    def serve(self, interests: Set[Interest]) -> None:
        if interests != self._interests:
            self._interests = interests
            for name, evidence in self._evidence.items():
                evidence.interests = [interest for interest in interests if interest.kind == name]

    def observe(self, picture: Picture, interests: Set[Interest]) -> list[Output]:
        """Takes the next picture and what is now wanted, and returns observations and events."""
        self.serve(interests)
        with self.context.costs.of("change"):
            frame = Frame(picture)
            self.context.pardons.frames.add(frame.position_s, frame.thumb)
        with self.context.costs.of("sample"):
            self._sampler.sample(frame)
        return [output for evidence in self._evidence.values() for output in evidence.step(frame)]

    def finish(self, end_s: float) -> list[Output]:
        """Ends an unbroken run of pictures. The quickest evidence settles first, as it would have."""
        self._sampler = Sampler()
        return [output for evidence in self._quickest_first for output in evidence.finish(end_s)]

    def decided_until(self, interest: Interest) -> float:
        """Returns the position before which no new observation for this interest will start."""
        return self._evidence[interest.kind].decided_until(interest)
