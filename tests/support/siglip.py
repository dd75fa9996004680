"""A cheap stand-in for SigLIP, and engines that use it."""

from concurrent.futures import Future
from functools import cache

import numpy as np

from filterd.classify.topics import load_topic_model
from filterd.core.errors import ModelError
from filterd.engine import Engine, EngineSettings
from filterd.engine.models import Models
from filterd.inference.requests import Requests


@cache
def vector_of(description):
    return load_topic_model().vectors[description]


class WarmIsFire:
    """Takes a picture that is more red than blue for a fire, and any other for a landscape."""

    def __init__(self):
        self.sides, self.works = [], True

    def encode(self, picture):
        if not self.works:
            raise ModelError("it is down")
        self.sides.append(len(picture))
        red, _, blue = picture.mean(axis=(0, 1))
        vector = vector_of("a fire") - vector_of("a landscape")
        return vector / np.linalg.norm(vector) * (1 if red > blue else -1) * np.float32(0.3)


class HeldRequests(Requests):
    """Does the jobs only when it is told to."""

    def __init__(self, siglip):
        super().__init__(lambda _: siglip)
        self._siglip, self.held = siglip, []

    def submit(self, job, priority):
        self.held.append((job, answer := Future()))
        return answer

    def answer(self):
        while self.held:
            job, answer = self.held.pop(0)
            answer.set_result(job(self._siglip))


def engine_with(siglip, policy, **settings):
    """An engine whose policy `p` is the one given. `siglip` may be `Requests`."""
    settings = EngineSettings.model_validate({"policies": {"p": policy}, **settings})
    requests = siglip if isinstance(siglip, Requests) else Requests(lambda _: siglip)
    return Engine(settings, Models(settings.detector, settings.models, requests))
