"""Keeps a worker's models loaded while its policies change."""

import logging
import threading
from contextlib import suppress
from functools import partial

from filterd.config import Config
from filterd.core.errors import FilterdError, ModelError
from filterd.engine import Engine
from filterd.engine.models import Models
from filterd.inference.process.client import InferenceClient
from filterd.inference.process.protocol import address_for
from filterd.inference.requests import BackgroundRequests

log = logging.getLogger(__name__)


class ModelCache:
    """The models that one `detector` and `models` section name, loaded when a stream first needs them."""

    def __init__(self) -> None:
        self.loaded: Models | None = None
        self._lock = threading.Lock()

    def preload(self, settings: Config) -> None:
        """Loads the models now, so that a first viewer does not wait. A stream tells of any failure."""
        with self._lock, suppress(FilterdError):
            self.loaded = self.loaded or _load(settings)

    def engine(self, settings: Config, policy: str) -> Engine:
        """Returns an engine that can carry out this policy. A model that was missing is sought again."""
        with self._lock:
            if self.loaded:
                with suppress(ModelError):
                    (engine := Engine(settings, self.loaded)).policy(policy)
                    return engine
            engine = Engine(settings, _load(settings))
            self.loaded = self.loaded or engine.models
            engine.policy(policy)
            self.loaded = engine.models
            return engine


def _load(settings: Config) -> Models:
    client = partial(InferenceClient, address_for(settings.state_dir))
    models = Models(
        settings.detector, settings.models, BackgroundRequests(client), BackgroundRequests(client)
    )
    for warning in models.warnings:
        log.warning("%s", warning)
    return models
