"""Loads the models once, and makes an Analyzer for each stream."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from pydantic import PrivateAttr, field_validator, model_validator

from filterd.analysis.costs import StageCosts
from filterd.analysis.episodes import EpisodeTracker
from filterd.analysis.genres import GenreTracker
from filterd.analysis.labels import Inspector
from filterd.classify.episode_model import load_episode_model
from filterd.classify.genre_tree import load_genre_model
from filterd.core.errors import ConfigError, ModelError
from filterd.core.settings import Section
from filterd.engine.analyzer import SHED_GENRE, Analyzer
from filterd.features.skin.appearance import Appearance
from filterd.inference import hub
from filterd.inference.detector import Detector, NudeNet
from filterd.inference.embedding import Embedder
from filterd.inference.person_check import PersonCheck
from filterd.inference.whole_frame import ClassifierSettings, WholeFrameClassifier
from filterd.policy.policy import Policy, compile_policy
from filterd.policy.settings import BUILT_IN, PolicySettings, Sensitivity


class _ModelSection(Section):
    """Settings that name model files. Two are equal only if the files were the same when each was stamped."""

    _versions: tuple[object, ...] = PrivateAttr(())

    def stamp(self, *paths: Path | None) -> None:
        given = [path for path in paths if path]
        files = (file for path in given for file in (sorted(path.glob("*")) if path.is_dir() else [path]))
        found = (file.stat() for file in files if file.is_file())
        self._versions = tuple((each.st_ino, each.st_size, each.st_ctime_ns) for each in found)


class DetectorSettings(_ModelSection):
    """`model` is another network of NudeNet's form. `classifiers` look beside it, or without it."""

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

    def stamp_models(self) -> None:
        """Notes the files' versions, so that a model that is replaced under its path counts as a change."""
        detector, models = self.detector, self.models
        with suppress(OSError):  # loading them tells of it
            detector.stamp(detector.model, *(classifier.local_file for classifier in detector.classifiers))
            models.stamp(models.genre, models.episode)


class Engine:
    """One process's models, shared by its streams. Refuses a policy that they cannot carry out."""

    def __init__(self, settings: EngineSettings, policies: Iterable[str]) -> None:
        self.warnings: list[str] = []
        self._settings = settings
        self._detectors = _load_detectors(settings)
        self._embedder: Embedder | None = None
        self._no_embedder = ""
        try:
            self._embedder = hub.load_embedder(settings.models.dir)
        except ModelError as error:
            self._no_embedder = str(error)
            self.warnings.append(f"genre is less accurate and there is no person check: {error}")
        self._episode_model = load_episode_model(settings.models.episode)
        self._genre_model = load_genre_model(settings.models.genre, self._embedder is not None)
        if self._genre_model.needs_embedding:
            self._require_embedder("the genre model")
        self._appearance: Appearance | None = None
        self._policies = {name: self._prepare(name) for name in policies}

    def analyzer(self, policy: str, clock: Callable[[], float] = float, genres: bool = True) -> Analyzer:
        """`clock` times the stages, for metrics. Without `genres`, none is sought and no rule applies."""
        rules = self._policies[policy] if genres else replace(self._policies[policy], genres=None)
        doubt = (
            PersonCheck(self._embedder) if self._embedder and self._settings.detector.person_check else None
        )
        analyzer = Analyzer(
            rules,
            Inspector(self._detectors, rules.reasons, doubt, rules.thresholds.flag),
            EpisodeTracker(self._episode_model, self._appearance if rules.episodes else None),
            GenreTracker(self._genre_model, self._embedder),
            StageCosts(clock),
        )
        analyzer.shed = 0 if genres else SHED_GENRE
        return analyzer

    def _prepare(self, name: str) -> Policy:
        settings = self._settings
        if name not in settings.policies:
            raise ConfigError(f"there is no policy {name!r}; there are {', '.join(settings.policies)}")
        labels = {label: kind for detector in self._detectors for label, kind in detector.labels.items()}
        policy = compile_policy(
            name,
            settings.policies[name],
            settings.sensitivity,
            labels,
            self._episode_model,
            self._genre_model.genres,
        )
        # The genre model that needs no embedding is good enough to report, but not to block.
        if policy.genres and settings.models.genre is None:
            self._require_embedder(f"policy {name}")
        if policy.episodes and policy.episodes.needs_embedding and self._appearance is None:
            self._appearance = Appearance(self._require_embedder(f"policy {name}"), hub.derived)
        return policy

    def _require_embedder(self, user: str) -> Embedder:
        if self._embedder is None:
            raise ModelError(f"{user} needs the embedding model: {self._no_embedder}")
        return self._embedder


def _load_detectors(settings: EngineSettings) -> list[Detector]:
    detectors: list[Detector] = []
    if settings.detector.nudenet:
        try:
            detectors.append(NudeNet(settings.detector.model, hub.derived))
        except ModelError:  # the default policy must work even where no cache can be written
            detectors.append(NudeNet(settings.detector.model))
    for classifier in settings.detector.classifiers:
        path = classifier.local_file or hub.fetch(
            classifier.hub or "", classifier.file, classifier.sha256 or "", settings.models.dir
        )
        detectors.append(WholeFrameClassifier(path, classifier))
    return detectors
