"""The settings that name models and policies."""

from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import Field, PrivateAttr, field_validator, model_validator

from filterd.analysis.observations import Sensitivity
from filterd.core.settings import Section
from filterd.inference import whisper
from filterd.inference.process.protocol import Wanted
from filterd.inference.whole_frame import ClassifierSettings
from filterd.policy.settings import BUILT_IN, MAX_TOPICS, PolicySettings, TopicName, TopicSettings


class _ModelSection(Section):
    """Settings that name model files. Two are equal only if the files were the same when each was stamped."""

    _versions: tuple[object, ...] = PrivateAttr(())

    def stamp(self, *paths: Path | None) -> None:
        given = [path for path in paths if path]
        files = (file for path in given for file in (sorted(path.glob("*")) if path.is_dir() else [path]))
        found = (file.stat() for file in files if file.is_file())
        self._versions = tuple((each.st_ino, each.st_size, each.st_ctime_ns) for each in found)


class DetectorSettings(_ModelSection):
    """The detectors. `model` is another network of NudeNet's form; `classifiers` look beside it or alone."""

    nudenet: bool = True
    model: Path | None = None
    classifiers: tuple[ClassifierSettings, ...] = ()
    person_check: bool = True

    @model_validator(mode="after")
    def _sees(self) -> Self:
        if not self.nudenet and not self.classifiers:
            raise ValueError("without NudeNet there must be a classifier")
        return self


class ModelsSettings(_ModelSection):
    """Where models come from. `dir` stands in for the hub; `genre` and `episode` are made by `train`.

    With `scenes`, SigLIP serves genre and the search by words. `speech` is the size of Whisper.
    """

    dir: Path | None = None
    genre: Path | None = None
    episode: Path | None = None
    scenes: bool = True
    speech: whisper.Size = "base"
    speech_language: str = "en"

    @field_validator("speech_language")
    @classmethod
    def _known_to_whisper(cls, language: str) -> str:
        if language.lower() not in whisper.LANGUAGES:
            raise ValueError("give the short code of a language that Whisper knows, such as en or de")
        return language.lower()


class EngineSettings(Section):
    """The part of the configuration that decides how video is judged."""

    policies: dict[str, PolicySettings] = BUILT_IN
    topics: dict[TopicName, TopicSettings] = Field({}, max_length=MAX_TOPICS)
    sensitivity: Sensitivity = "normal"
    detector: DetectorSettings = DetectorSettings()
    models: ModelsSettings = ModelsSettings()

    @field_validator("policies")
    @classmethod
    def _with_built_in(cls, policies: dict[str, PolicySettings]) -> dict[str, PolicySettings]:
        return BUILT_IN | policies

    @field_validator("topics")
    @classmethod
    def _in_lower_case(cls, topics: dict[str, TopicSettings]) -> dict[str, TopicSettings]:
        if len(lowered := {name.lower(): topic for name, topic in topics.items()}) < len(topics):
            raise ValueError("two topics have the same name but for its capitals")
        return lowered

    @property
    def wants_siglip(self) -> bool:
        """Whether genre, a topic or the person check could ask SigLIP under any of the policies."""
        policies = self.policies.values()
        checks = self.detector.person_check and self.detector.nudenet
        checks &= {policy.sensitivity or self.sensitivity for policy in policies} != {"high"}
        return checks or self.models.scenes or any(policy.all_rules.topics for policy in policies)

    @property
    def wanted_models(self) -> Wanted:
        """The large models that any of the policies could ask."""
        mutes = any(policy.mute for policy in self.policies.values())
        return Wanted(self.wants_siglip, self.models.speech if mutes else None, self.models.dir)

    def stamp_models(self) -> None:
        """Notes the files' versions, so that a model that is replaced under its path counts as a change."""
        detector, models = self.detector, self.models
        with suppress(OSError):  # loading them tells of it
            detector.stamp(detector.model, *(classifier.local_file for classifier in detector.classifiers))
            models.stamp(models.genre, models.episode)
