"""Loads the models once, and makes an Analyzer for each stream."""

from pathlib import Path

from pydantic import field_validator

from filterd.policy.settings import BUILT_IN, PolicySettings, Sensitivity
from filterd.settings import Section


class DetectorSettings(Section):
    model: Path | None = None


class ModelsSettings(Section):
    """`dir` stands in for the model hub. `genre` and `episode` name trained folders to use instead of ours."""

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
