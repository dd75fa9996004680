"""Topics in plain words: how much better they describe a picture than everyday words do."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from filterd.classify.model_files import SHIPPED, ModelFiles, load_model
from filterd.inference.siglip import LOGIT_SCALE, WIDTH, Vector

KIND = "topics"
VERSION = 1
_RIVAL = 5  # the everyday description to beat; the four that fit better may mean the same as the topic
_UNLIKE_HANDICAP = 1.0  # as the real thing fits its look-alikes well too
_RARE = 99.7  # the percentile of everyday clips at which a topic's threshold lies
# The bank has dogs and cars in it. For such a topic, the threshold follows the clips that have none.
_USUAL, _ABOVE_USUAL = 75, 4.3
_LOWEST = -1.0


@dataclass(frozen=True, slots=True)
class Topic:
    """Something to block: what it looks like in plain words, and what is `unlike` it and must not count."""

    name: str
    describe: tuple[str, ...]
    unlike: tuple[str, ...] = ()

    @property
    def descriptions(self) -> tuple[str, ...]:
        return self.describe + self.unlike


@dataclass(frozen=True, slots=True)
class TopicMatcher:
    """The vectors of a topic's descriptions and of their rivals, and the lead at which it is there."""

    describe: Vector
    unlike: Vector
    everyday: Vector
    threshold: float = 0.0

    def leads(self, pictures: Vector) -> tuple[Vector, Vector]:
        """Returns for each row the logits by which the topic beats all its rivals, and `unlike` alone."""
        describe, unlike, everyday = (
            LOGIT_SCALE * pictures @ each.T for each in (self.describe, self.unlike, self.everyday)
        )
        topic, unlike = np.logaddexp.reduce(describe, axis=1), unlike.max(axis=1, initial=-LOGIT_SCALE)
        rival = np.maximum(np.partition(everyday, -_RIVAL)[:, -_RIVAL], unlike - _UNLIKE_HANDICAP)
        return topic - rival, topic - unlike

    def score(self, picture: Vector) -> float:
        """Returns a score from 0 to 1. It is a half at the threshold, and less if `unlike` fits better."""
        over_all, over_unlike = self.leads(picture[None])
        return 1 / (1 + math.exp(-min(over_all[0] - self.threshold, over_unlike[0])))


@dataclass(frozen=True, slots=True)
class TopicModel:
    """The built-in topics, the `vectors` of all shipped descriptions, and a bank of everyday pictures.

    `clip_starts` gives the row of the bank at which each clip begins.
    """

    built_in: tuple[Topic, ...]
    vectors: Mapping[str, Vector]
    everyday_words: tuple[str, ...]
    everyday: Vector
    bank: Vector
    clip_starts: NDArray[np.intp]

    def matcher(self, topic: Topic, vector_of: Callable[[str], Vector]) -> TopicMatcher:
        """Returns a topic's matcher, with its threshold set against the bank. `vector_of` reads new words."""
        describe, unlike = (
            np.reshape([self.vectors[t] if t in self.vectors else vector_of(t) for t in texts], (-1, WIDTH))
            for texts in (topic.describe, topic.unlike)
        )
        leads, _ = TopicMatcher(describe, unlike, self.everyday).leads(self.bank)
        usual, rare = np.percentile(np.maximum.reduceat(leads, self.clip_starts), [_USUAL, _RARE])
        return TopicMatcher(describe, unlike, self.everyday, max(min(rare, usual + _ABOVE_USUAL), _LOWEST))


def load_topic_model() -> TopicModel:
    def build(files: ModelFiles) -> TopicModel:
        given, arrays = files.settings, files.arrays
        topics = (Topic(n, tuple(t["describe"]), tuple(t["unlike"])) for n, t in given["built_in"].items())
        vectors = dict(zip(given["descriptions"], arrays["descriptions"].astype(np.float32), strict=True))
        bank = arrays["bank"].astype(np.float32)
        bank /= np.linalg.norm(bank, axis=1, keepdims=True)
        everyday = np.array([vectors[text] for text in given["everyday"]])
        return TopicModel(
            tuple(topics), vectors, tuple(given["everyday"]), everyday, bank, arrays["clip_starts"]
        )

    return load_model(SHIPPED / KIND, KIND, VERSION, build)
