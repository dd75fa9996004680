"""A worker's models."""

import logging
import threading
import time
from contextlib import suppress

from filterd.core.errors import FilterdError
from filterd.engine import Engine, EngineSettings
from filterd.engine.analyzer import Analyzer

log = logging.getLogger(__name__)


class Models:
    """Loads what the policies in use need. A policy that cannot be carried out harms no other."""

    def __init__(self, settings: EngineSettings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._engine: Engine | None = None
        self._policies: set[str] = set()
        self.expected: frozenset[str] = frozenset()

    def preload(self) -> None:
        """So that a viewer's first channel does not wait for models. Its stream tells of any failure."""
        for policy in self.expected:
            with suppress(FilterdError):
                self.analyzer(policy)

    def analyzer(self, policy: str) -> Analyzer:
        with self._lock:
            if self._engine is None or policy not in self._policies:
                try:
                    self._load({policy, *self._policies, *self.expected})
                except FilterdError:
                    self._load({policy, *self._policies})
            assert self._engine
            return self._engine.analyzer(policy, time.thread_time)

    def _load(self, policies: set[str]) -> None:
        self._engine, self._policies = Engine(self._settings, policies), policies
        for warning in self._engine.warnings:
            log.warning("%s", warning)
