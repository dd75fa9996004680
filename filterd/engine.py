"""Loads the models once, and makes an Analyzer for each stream."""

from collections.abc import Callable, Iterable
from pathlib import Path

from pydantic import field_validator

from filterd.analysis.analyzer import Analyzer
from filterd.analysis.costs import Costs
from filterd.classify.detector import NudeNet
from filterd.errors import ConfigError
from filterd.policy.inspector import Inspector
from filterd.policy.policy import compile_policy
from filterd.policy.settings import BUILT_IN, PolicySettings, Sensitivity
from filterd.settings import Section


class DetectorSettings(Section):
    model: Path | None = None


class ModelsSettings(Section):
    """`dir` stands in for the model hub. `genre` and `episode` name folders that `train` made."""

    dir: Path | None = None
    genre: Path | None = None
    episode: Path | None = None


class EngineSettings(Section):
    policies: dict[str, PolicySettings] = BUILT_IN
    sensitivity: Sensitivity = "normal"
    detector: DetectorSettings = DetectorSettings()
    models: ModelsSettings = ModelsSettings()

    @field_validator("policies")
    @classmethod
    def _with_built_in(cls, policies: dict[str, PolicySettings]) -> dict[str, PolicySettings]:
        return BUILT_IN | policies


class Engine:
    """One process's models, shared by its streams. Refuses a policy that they cannot carry out."""

    def __init__(self, settings: EngineSettings, policies: Iterable[str]) -> None:
        self.warnings: list[str] = []
        self._settings = settings
        self._detectors = [NudeNet(settings.detector.model)]
        self._policies = {}
        for name in policies:
            if name not in settings.policies:
                raise ConfigError(f"there is no policy {name!r}; there are {', '.join(settings.policies)}")
            self._policies[name] = compile_policy(
                name, settings.policies[name], settings.sensitivity, NudeNet.labels
            )

    def analyzer(self, policy: str, clock: Callable[[], float] = float) -> Analyzer:
        """`clock` times the stages, for metrics."""
        rules = self._policies[policy]
        return Analyzer(rules, Inspector(self._detectors, rules.reasons, None, 1), Costs(clock))
