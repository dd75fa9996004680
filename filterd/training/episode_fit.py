"""Fits an episode model, and cross-validates the whole procedure.

The paper cited here is "Obscene Video Recognition Using Fuzzy SVM and New Sets of Features".
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler

from filterd.classify.episode_model import EpisodeModel, ScoreBands
from filterd.classify.svm import Floats
from filterd.features.skin.appearance import PARTS
from filterd.features.skin.episode import STRUCTURE_VALUES
from filterd.training.dataset import Clip, DataError
from filterd.training.episode_set import EpisodeSet, Flags
from filterd.training.fuzzy_svm import FuzzySvm
from filterd.training.pca_lda import PcaLda

_LEAST_SOURCES = 3
_INNER_FOLDS = 5
_DOUBT_RATE = 0.05  # of harmless episodes; each costs the stream extra looks
_MOST_ROWS_PER_CLASS = 10_000
_RIDGE = 1.0
_UNSET = ScoreBands(0.5, 0.5)


@dataclass(frozen=True, slots=True)
class TrainingOptions:
    """The choices for training an episode model.

    `false_rate` is the share of harmless episodes that the threshold is set to block.
    """

    name: str
    category: str
    kernel: str = "rbf"
    false_rate: float = 0.01


def check_sources(clips: Sequence[Clip], to_block: Flags) -> None:
    """Raises `DataError` unless each class still has two sources when a fold is held out."""
    for rows, name in ((to_block, "video to block"), (~to_block, "harmless video")):
        if (count := len({clip.group for clip in compress(clips, rows)})) < _LEAST_SOURCES:
            raise DataError(f"training needs {name} from at least {_LEAST_SOURCES} sources, and has {count}")


def fit_model(episodes: EpisodeSet, options: TrainingOptions) -> EpisodeModel:
    """Fits an episode model.

    How the two members are combined, and the thresholds, come from scores on held-out sources.
    """
    episodes = _thinned(episodes)
    membership, linear = np.zeros((2, len(episodes.clip)))
    for held in episodes.folds(_INNER_FOLDS):
        members = _fit_members(episodes.where(~held), options)
        membership[held] = members.scores(episodes.skin[held], None)
        if members.weights is not None:
            linear[held] = episodes.appearance[held] @ members.weights[:-2] + members.weights[-1]
    model = _fit_members(episodes, options)
    harmless = ~episodes.positive
    skin_bands = _bands(membership[harmless], options)
    if model.weights is None:
        return replace(model, skin_bands=skin_bands, bands=skin_bands)
    held_out = np.column_stack([linear, membership])
    blend = LogisticRegression(alpha=0.1).fit(held_out, episodes.positive, _balanced(episodes))
    (of_linear, of_membership), offset = blend.coef_[0], blend.intercept_[0]
    weights = np.append(
        of_linear * model.weights[:-2], [of_membership, of_linear * model.weights[-1] + offset]
    )
    bands = _bands(blend.predict_proba(held_out[harmless])[:, 1], options)
    return replace(model, weights=weights.astype(np.float32), skin_bands=skin_bands, bands=bands)


def fold_models(
    episodes: EpisodeSet, options: TrainingOptions, folds: int, seed: int = 0
) -> Iterator[tuple[Flags, EpisodeModel]]:
    """Yields each fold's held-out rows, and a model that owes them nothing, not even its threshold."""
    return ((held, fit_model(episodes.where(~held), options)) for held in episodes.folds(folds, seed))


def paper_projection(skin: Floats, positive: Flags) -> Floats:
    """Returns the affine map from the skin values to the paper's 37, standardised.

    Its last row is the offset.
    """
    reducer = PcaLda().fit(skin[:, :STRUCTURE_VALUES], positive)
    matrix = block_diag(reducer.components_.T, np.eye(skin.shape[1] - STRUCTURE_VALUES))
    scaler = StandardScaler().fit(skin @ matrix)
    return np.asarray(np.vstack([matrix, -scaler.mean_]) / scaler.scale_)


def _fit_members(episodes: EpisodeSet, options: TrainingOptions) -> EpisodeModel:
    projection = paper_projection(episodes.skin, episodes.positive)
    fuzzy = FuzzySvm(options.kernel).fit(episodes.skin @ projection[:-1] + projection[-1], episodes.positive)
    weights = _fit_linear(episodes) if episodes.appearance.size else None
    return EpisodeModel(options.name, options.category, projection, fuzzy.clusters_, weights, _UNSET, _UNSET)


def _fit_linear(episodes: EpisodeSet) -> Floats:
    """Fits a ridge regression in which each part of the appearance has the same say whatever its length."""
    rows = episodes.appearance.astype(np.float32)
    parts = np.split(rows.std(axis=0), np.cumsum(list(PARTS.values()))[:-1])
    scale = np.concatenate(
        [(part + 0.1 * part.mean() + 1e-6) * np.sqrt(part.size * len(parts)) for part in parts]
    )
    ridge = Ridge(_RIDGE, solver="lsqr", copy_X=False).fit(
        rows / scale, episodes.positive, _balanced(episodes)
    )
    return np.append(ridge.coef_ / scale, [0, ridge.intercept_])


def _balanced(episodes: EpisodeSet) -> Floats:
    """Returns weights by which each source counts once, and then each class alike."""
    _, source, rows = np.unique(
        2 * episodes.source + episodes.positive, return_inverse=True, return_counts=True
    )
    weights = 1 / rows[source]
    totals = np.bincount(episodes.positive, weights)
    return np.asarray(weights * (totals.mean() / totals)[episodes.positive.astype(int)])


def _bands(harmless: Floats, options: TrainingOptions) -> ScoreBands:
    rates = np.array([max(_DOUBT_RATE, options.false_rate), options.false_rate])
    # Strictly above, since all episodes without skin have one and the same score.
    doubt, threshold = np.quantile(harmless, 1 - rates) + 1e-4
    return ScoreBands(float(doubt), float(max(threshold, 0.5)))


def _thinned(episodes: EpisodeSet) -> EpisodeSet:
    """Drops rows of a class that has too many.

    An SVM's cost grows with the square of its rows. Long sources lose theirs first.
    """
    random = np.random.default_rng(0)
    urgency = random.exponential(size=len(episodes.clip)) / _balanced(episodes)
    order: NDArray[np.intp] = np.argsort(urgency)
    kept = [order[episodes.positive[order] == side][:_MOST_ROWS_PER_CLASS] for side in (False, True)]
    return episodes.where(np.sort(np.concatenate(kept)))
