"""Judges an episode by a fuzzy SVM on its skin, and by a linear model on its appearance.

The fuzzy SVM is from the paper "Obscene Video Recognition Using Fuzzy SVM and New Sets of Features".
"""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from filterd.classify.fuzzy_svm import FuzzyClusters, sigmoid
from filterd.classify.model_files import SHIPPED, ModelFiles, load_model, nest, unnest
from filterd.classify.svm import Floats
from filterd.features.skin.episode import FEATURE_VERSION, EpisodeFeatures

KIND = "obscenity"
NORMAL = "normal"
UNRECOGNISED = "unrecognised"
_BANDS = ("skin_bands", "bands")


@dataclass(frozen=True, slots=True)
class ScoreBands:
    """The two limits that turn an episode's score into a result.

    A score below `doubt` is normal, one from `threshold` up is the category, and the rest unrecognised.
    """

    doubt: float
    threshold: float


@dataclass(frozen=True)
class EpisodeModel:
    """A trained classifier of episodes, for one category.

    `projection` takes the skin values, with a 1 after them, to the paper's 37. `weights` takes the
    appearance, the fuzzy SVM's membership and a 1 to log-odds. A model trained on skin alone has none.
    `trained_on` holds a fingerprint of each training clip.
    """

    name: str
    category: str
    projection: Floats
    clusters: FuzzyClusters
    weights: Floats | None
    skin_bands: ScoreBands
    bands: ScoreBands
    trained_on: tuple[int, ...] = ()

    @property
    def needs_embedding(self) -> bool:
        """Whether it uses `Appearance`. If so, it judges without that too, but not well enough to block."""
        return self.weights is not None

    @property
    def threshold(self) -> float:
        return self.bands.threshold

    def scores(self, skin: Floats, appearance: Floats | None) -> Floats:
        """Returns a score from 0 to 1 for each row."""
        membership = self.clusters.membership(skin @ self.projection[:-1] + self.projection[-1])
        if self.weights is None or appearance is None:
            return membership
        return sigmoid(appearance @ self.weights[:-2] + membership * self.weights[-2] + self.weights[-1])

    def judge(self, features: EpisodeFeatures) -> tuple[str, float]:
        """Returns an episode's result and its score."""
        score = float(self.scores(features.skin[None], features.appearance)[0])
        return self.result(score, self.skin_bands if features.appearance is None else self.bands), score

    def result(self, score: float, bands: ScoreBands) -> str:
        if score >= bands.threshold:
            return self.category
        return NORMAL if score < bands.doubt else UNRECOGNISED

    def to_files(self) -> ModelFiles:
        arrays = {"projection": self.projection} | nest("clusters", self.clusters.to_arrays())
        arrays["trained_on"] = np.array(self.trained_on, np.int64)
        if self.weights is not None:
            arrays["weights"] = self.weights
        bands = {key: asdict(getattr(self, key)) for key in _BANDS}
        return ModelFiles(
            KIND, FEATURE_VERSION, {"name": self.name, "category": self.category} | bands, arrays
        )

    @classmethod
    def from_files(cls, files: ModelFiles) -> Self:
        settings, arrays = files.settings, files.arrays
        skin_bands, bands = (
            ScoreBands(float(settings[k]["doubt"]), float(settings[k]["threshold"])) for k in _BANDS
        )
        return cls(
            str(settings["name"]),
            str(settings["category"]),
            arrays["projection"],
            FuzzyClusters.from_arrays(unnest("clusters", arrays)),
            arrays.get("weights"),
            skin_bands,
            bands,
            tuple(arrays["trained_on"].tolist()),
        )


def load_episode_model(folder: Path | None) -> EpisodeModel:
    """Loads the model in `folder`, or with no folder the shipped one."""
    return load_model(folder or SHIPPED / "revealing", KIND, FEATURE_VERSION, EpisodeModel.from_files)
