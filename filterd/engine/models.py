"""Loads the models, once for each process."""

from functools import cached_property

from filterd.analysis.episodes import episode_kind
from filterd.analysis.genres import genre_kind
from filterd.analysis.inspector import Inspector
from filterd.analysis.labels import label_kind
from filterd.classify.episode_model import load_episode_model
from filterd.classify.genre_tree import load_genre_model
from filterd.core.errors import ModelError
from filterd.engine.settings import DetectorSettings, ModelsSettings
from filterd.features.skin.appearance import Appearance
from filterd.inference import hub
from filterd.inference.detector import Detector, NudeNet, nudenet_path
from filterd.inference.embedding import Embedder
from filterd.inference.person_check import PersonCheck
from filterd.inference.two_stage_nudenet import TwoStageNudeNet
from filterd.inference.whole_frame import WholeFrameClassifier


class Models:
    """The loaded models, as the `kinds` of evidence that all streams and policies of a process share.

    `warnings` tells of optional models that are missing.
    """

    def __init__(self, detector: DetectorSettings, models: ModelsSettings) -> None:
        self.warnings: list[str] = []
        self._settings = models
        detectors = self._load_detectors(detector)
        self._embedder: Embedder | None = None
        self._no_embedder = ""
        try:
            self._embedder = hub.load_embedder(models.dir)
        except ModelError as error:
            self._no_embedder = str(error)
            self.warnings.append(f"genre is less accurate and there is no person check: {error}")
        self._episode_model = load_episode_model(models.episode)
        self._appearance: Appearance | None = None
        genre_model = load_genre_model(models.genre, self._embedder is not None)
        if genre_model.needs_embedding:
            self._require_embedder("the genre model")
        person_check = PersonCheck(self._embedder) if self._embedder and detector.person_check else None
        # Episodes come before the detector, whose looks they make denser.
        self.kinds = [
            episode_kind(self._episode_model, lambda: self._appearance, self._require_episodes),
            genre_kind(genre_model, self._embedder, self._require_genres),
            label_kind(Inspector(detectors, person_check)),
        ]

    @cached_property
    def _nudenet(self) -> TwoStageNudeNet:
        return TwoStageNudeNet(nudenet_path(), hub.derived)

    def _load_detectors(self, settings: DetectorSettings) -> list[Detector]:
        detectors: list[Detector] = []
        if settings.nudenet:
            try:
                detectors.append(NudeNet(settings.model, None if settings.model else self._nudenet))
            except ModelError:  # the default policy must work even where no cache can be written
                detectors.append(NudeNet(settings.model))
        for classifier in settings.classifiers:
            path = classifier.local_file or hub.fetch(
                classifier.hub or "", classifier.file, classifier.sha256 or "", self._settings.dir
            )
            detectors.append(WholeFrameClassifier(path, classifier))
        return detectors

    def _require_episodes(self, user: str) -> None:
        if self._episode_model.needs_embedding and self._appearance is None:
            self._appearance = Appearance(self._require_embedder(user), self._nudenet)

    def _require_genres(self, user: str) -> None:
        # The shipped model that needs no embedding is good enough to report, but not to block.
        if self._settings.genre is None:
            self._require_embedder(user)

    def _require_embedder(self, user: str) -> Embedder:
        if self._embedder is None:
            raise ModelError(f"{user} needs the embedding model: {self._no_embedder}")
        return self._embedder
