"""Topics as evidence: SigLIP examines chosen frames, and what it finds holds until the next one."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from filterd.analysis.evidence import Evidence, EvidenceKind, StreamContext
from filterd.analysis.observations import Finding, Interest, Observation, Rank
from filterd.analysis.sampler import Frame
from filterd.analysis.scenes import Scene
from filterd.analysis.stretches import DELAY_S
from filterd.analysis.topic_looks import REACH_S, TopicLook, TopicLookScheduler
from filterd.classify.topics import Topic, TopicMatcher
from filterd.inference.embedding import Embedder
from filterd.inference.requests import Priority, Requests, has_failed, result_of
from filterd.inference.siglip import Vector, VectorSource

TOPIC = "topic"
PREFIX = "topic:"
ANSWER_WITHIN_S = 2.0
THRESHOLDS = {"low": 0.7, "normal": 0.5, "high": 0.3}
_RELEASED = 0.5  # within a shot, a block lasts until the score is under this share of the threshold
_COMPARE_EVERY_S = 0.2
_FAILED = Finding(Rank.UNJUDGED, model=TOPIC)


@dataclass(frozen=True, slots=True)
class TopicModels:
    """The networks that topics need, and the function that gives a topic's matcher or raises ModelError."""

    embedder: Embedder
    requests: Requests
    matcher_for: Callable[[Topic, VectorSource], TopicMatcher]


@dataclass(frozen=True, slots=True)
class _OpenLook:
    """A look whose vector, or whose topics' matchers, may be yet to come."""

    look: TopicLook
    vector: Future[Vector] | None
    matchers: Future[dict[Interest, TopicMatcher]]


class TopicEvidence(Evidence):
    """Observes the topic of each interest. Without any, it does nothing.

    A look that gets no answer makes the video unjudged up to the next one, which follows at once.
    """

    _newest: Frame
    _matchers: Future[dict[Interest, TopicMatcher]]

    def __init__(self, models: Callable[[], TopicModels], context: StreamContext) -> None:
        self._models, self._context = models, context
        self._scheduler: TopicLookScheduler | None = None
        self._served: set[Interest] = set()
        self._open: deque[_OpenLook] = deque()
        self._lasting: dict[Interest, Finding] = {}
        self._pardoned: set[str] = set()  # what the latest look found, and a pardon lifted
        self._compare_at_s = -math.inf

    def step(self, frame: Frame) -> list[Observation]:
        if not self.interests:
            self._end_run()
            return []
        self._newest = frame
        with self._context.costs.of(TOPIC):
            scheduler = self._scheduler or TopicLookScheduler(self._models().embedder, frame.position_s)
            self._scheduler = scheduler
            if self._served != set(self.interests):
                self._lasting = {each: seen for each, seen in self._lasting.items() if each in self.interests}
                self._ask_for_matchers()
                scheduler.look_again(frame.position_s)
            if self._pardon_has_ended(frame.position_s):
                scheduler.look_again(frame.position_s - _COMPARE_EVERY_S)
            for look in scheduler.step(frame):
                self._ask(look)
            observations = list(self._answers(frame.position_s))
        # What lasts is said again, for a policy that has just taken over or a rule whose hours have changed.
        observations += (
            Observation(each, seen, self.decided_until(each)) for each, seen in self._lasting.items()
        )
        if _FAILED in self._lasting.values() and not self._open:
            scheduler.look_again(frame.position_s)
        return observations

    def finish(self, end_s: float) -> list[Observation]:
        if self._scheduler is None:
            return []
        for look in self._scheduler.finish(self._newest):
            self._ask(look)
        observations = list(self._answers(math.inf))
        observations += (Observation(each, finding, end_s, end_s) for each, finding in self._lasting.items())
        self._end_run()
        return observations

    def decided_until(self, interest: Interest) -> float:
        return min([self._newest.position_s - REACH_S, *(each.look.since_s for each in self._open)])

    def _pardon_has_ended(self, position_s: float) -> bool:
        """Returns whether other footage has followed, which may be too like the pardoned to get a look."""
        if not self._pardoned or position_s < self._compare_at_s:
            return False
        self._compare_at_s = position_s + _COMPARE_EVERY_S
        return not self._open and not self._pardoned <= self._context.pardons.lifted_at(position_s)

    def _end_run(self) -> None:
        self._pardoned.clear()
        self._scheduler, self._served, self._lasting = None, set(), {}
        self._open.clear()

    def _ask_for_matchers(self) -> None:
        models, self._served = self._models(), set(self.interests)
        topics = {each: each.topic for each in self.interests if each.topic}
        self._matchers = models.requests.submit(
            lambda siglip: {each: models.matcher_for(topic, siglip) for each, topic in topics.items()},
            Priority.RULE,
        )

    def _ask(self, look: TopicLook) -> None:
        if has_failed(self._matchers):  # the text tower may take minutes to come, so no picture is sent yet
            self._open.append(_OpenLook(look, None, self._matchers))
            return self._ask_for_matchers()
        vector = self._models().requests.submit(lambda siglip: siglip.encode(look.picture), Priority.RULE)
        self._open.append(_OpenLook(look, vector, self._matchers))
        self._context.scenes.add(Scene(look.position_s, look.glance, vector))

    def _answers(self, position_s: float) -> Iterator[Observation]:
        while self._open:
            first = self._open[0]
            answered = not first.vector or (first.vector.done() and first.matchers.done())
            if not answered and position_s <= first.look.position_s + ANSWER_WITHIN_S:
                return
            self._open.popleft()
            self._pardoned.clear()
            vector, matchers = result_of(first.vector) if first.vector else None, result_of(first.matchers)
            for interest in self.interests:
                if vector is None or matchers is None:
                    yield from self._observe(interest, first.look, math.nan)
                elif interest in matchers:  # otherwise the look is older than the interest
                    yield from self._observe(interest, first.look, matchers[interest].score(vector))

    def _observe(self, interest: Interest, look: TopicLook, score: float) -> Iterator[Observation]:
        """Ends what the last look found, and begins what this one finds. A score of NaN is no answer."""
        before, threshold = self._lasting.pop(interest, None), THRESHOLDS[interest.sensitivity]
        if before:
            end_s = look.since_s if look.begins_shot or before.failed else look.position_s
            yield Observation(interest, before, look.since_s, end_s)
        finding = _FAILED
        if not math.isnan(score):
            goes_on = before and not before.failed and not look.begins_shot
            if score < threshold * (_RELEASED if goes_on else 1):
                return
            assert interest.topic
            if (word := PREFIX + interest.topic.name) in self._context.pardons.lifted_at(look.position_s):
                self._pardoned.add(word)
                return
            finding = Finding(Rank.TOPIC, interest.topic.name, score, threshold, TOPIC)
            self._context.topics_seen[interest.topic.name] = finding
        self._context.went_unanswered |= finding.failed
        self._lasting[interest] = finding
        yield Observation(interest, finding, look.since_s)


def topic_kind(models: Callable[[], TopicModels], require: Callable[[str], object]) -> EvidenceKind:
    """Returns the kind of evidence for topics. It has no labels, since each interest brings its own topic."""
    return EvidenceKind(TOPIC, {}, DELAY_S, partial(TopicEvidence, models), require)
