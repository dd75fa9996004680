"""Loads the models, once for each process."""

from collections.abc import Sequence
from concurrent.futures import Future
from functools import cached_property, partial

from filterd.analysis.episodes import episode_kind
from filterd.analysis.flag_checks import may_be_checked
from filterd.analysis.genre_tracker import GenreModels
from filterd.analysis.genres import genre_kind
from filterd.analysis.inspector import Inspector
from filterd.analysis.labels import DETECTOR, label_kind
from filterd.analysis.speech import speech_kind
from filterd.analysis.topics import TopicModels, topic_kind
from filterd.classify.episode_model import load_episode_model
from filterd.classify.genre_tree import load_genre_models
from filterd.classify.person_check import PersonCheck, load_person_check
from filterd.core.errors import ModelError
from filterd.core.picture import Image
from filterd.engine.settings import DetectorSettings, ModelsSettings
from filterd.engine.topics import TopicMatchers
from filterd.features.genre.stretch import SCENE
from filterd.features.skin.appearance import Appearance
from filterd.inference import hub
from filterd.inference.classifier_files import load_classifier
from filterd.inference.detector import Detector, NudeNet, nudenet_path
from filterd.inference.embedding import Embedder
from filterd.inference.own_siglip import OwnSigLip
from filterd.inference.own_whisper import OwnWhisper, whisper_files
from filterd.inference.requests import Priority, Requests
from filterd.inference.two_stage_nudenet import TwoStageNudeNet
from filterd.inference.whisper import Recogniser
from filterd.policy.policy import Policy


class Models:
    """The loaded models, as the `kinds` of evidence that all streams and policies of a process share.

    `warnings` tells of optional models that are missing. Without their requests, SigLIP and Whisper run in
    this process.
    """

    def __init__(
        self,
        detector: DetectorSettings,
        models: ModelsSettings,
        requests: Requests | None = None,
        speech_requests: Requests[Recogniser] | None = None,
    ) -> None:
        self.warnings: list[str] = []
        self._settings = models
        detectors = self._load_detectors(detector)
        self._embedder: Embedder | None = None
        self._no_embedder = ""
        try:
            self._embedder = hub.load_embedder(models.dir)
        except ModelError as error:
            self._no_embedder = str(error)
            self.warnings.append(f"genre is less accurate: {error}")
        self._episode_model = load_episode_model(models.episode)
        self._appearance: Appearance | None = None
        self.own_siglip = OwnSigLip(models.dir)
        self._requests = requests or Requests(lambda _: self.own_siglip)
        own_whisper = OwnWhisper(models.speech, models.dir)
        self.topics = TopicMatchers(models.dir)
        self._checks_flags = detector.person_check and detector.nudenet
        self._inspector = Inspector(detectors)
        ask = partial(self._ask_person_check, load_person_check()) if self._checks_flags else None
        # Episodes come before the detector, whose looks they make denser. Genre uses the topics' vectors.
        self.kinds = [
            episode_kind(self._episode_model, lambda: self._appearance, self._require_episodes),
            topic_kind(self._topic_models, self._require_embedder),
            genre_kind(self._load_genre_models(), self._require_genres),
            label_kind(self._inspector, ask),
            speech_kind(
                speech_requests or Requests(lambda _: own_whisper),
                models.speech_language,
                self._require_whisper,
            ),
        ]

    @property
    def scene_requests(self) -> Requests | None:
        """The way to SigLIP for whatever needs a scene, unless scenes are switched off."""
        return self._requests if self._settings.scenes else None

    def checks_flags_of(self, policy: Policy) -> bool:
        """Returns whether the person check has a say under this policy."""
        interests = (each for each in policy.interests if each.kind == DETECTOR)
        return self._checks_flags and any(may_be_checked(each, self._inspector) for each in interests)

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
        return [*detectors, *(load_classifier(each, self._settings.dir) for each in settings.classifiers)]

    def _load_genre_models(self) -> GenreModels:
        scenes = self._settings.scenes
        trees = load_genre_models(self._settings.genre, self._embedder is not None, scenes)
        if trees[0].networks:
            self._require_embedder("the genre model")
        if SCENE in trees[0].networks and not scenes:
            raise ModelError("the genre model needs SigLIP, which `models.scenes: false` switches off")
        return GenreModels(trees, self._embedder, self.scene_requests)

    def _topic_models(self) -> TopicModels:
        return TopicModels(self._require_embedder("a topic"), self._requests, self.topics.matcher_for)

    def _ask_person_check(self, check: PersonCheck, views: Sequence[Image]) -> Future[bool]:
        return self._requests.submit(partial(check.clears, views), Priority.FLAG)

    def _require_episodes(self, user: str) -> None:
        if self._episode_model.needs_embedding and self._appearance is None:
            self._appearance = Appearance(self._require_embedder(user), self._nudenet)

    def _require_genres(self, user: str) -> None:
        # The shipped model that needs no embedding is good enough to report, but not to block.
        if self._settings.genre is None:
            self._require_embedder(user)

    def _require_whisper(self, _: str) -> None:
        """Raises ModelError if `models.dir` lacks it. Without one, it can be fetched."""
        for file in whisper_files(self._settings.speech) if self._settings.dir else ():
            if not file.path_in(self._settings.dir).is_file():
                hub.fetch(file, self._settings.dir)

    def _require_embedder(self, user: str) -> Embedder:
        if self._embedder is None:
            raise ModelError(f"{user} needs the embedding model: {self._no_embedder}")
        return self._embedder
