"""Table 2 of "Obscene Video Recognition Using Fuzzy SVM and New Sets of Features", on a stand-in task.

The task is bare torsos against clothed clips.

As in the paper, half of the sources train and half test, ten times. One clip in eleven is bare, so the two
classes are weighted equally: guessing gives 50%. PCA-LDA is fitted on the training half.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from filterd.classify.fuzzy_svm import sigmoid
from filterd.features.skin.periodicity import PERIODICITY
from filterd.features.skin.volume import VOLUME
from filterd.inference.detector import REVEALING
from filterd.training.episode_data import COPIES
from filterd.training.episode_fit import TrainingOptions, fit_model, paper_projection
from filterd.training.episode_set import EpisodeSet, read_episodes, read_labelled
from filterd.training.fuzzy_svm import KERNELS, FuzzySvm

_DEALS = 5  # each half trains once
_GROUPS = np.repeat(["structure", "volume", "periodicity"], [20, len(VOLUME), len(PERIODICITY)])

Answers = tuple[str, np.ndarray, np.ndarray | bool]
"""A method's name, its scores (above 0.5 for bare), and which rows it recognised."""


def vectors(train: EpisodeSet, test: EpisodeSet) -> list[np.ndarray]:
    projection = paper_projection(train.skin, train.positive)
    return [half.skin @ projection[:-1] + projection[-1] for half in (train, test)]


def zeroed_in_motion(episodes: EpisodeSet) -> EpisodeSet:
    """The paper's rule: no periodicity unless the camera is still."""
    zeroed = episodes.where(np.arange(len(episodes.clip)))
    periodicity = zeroed.skin[:, -len(PERIODICITY) :]
    periodicity *= periodicity[:, [PERIODICITY.index("still_camera")]]
    return zeroed


def answers(train: EpisodeSet, test: EpisodeSet) -> Iterator[Answers]:
    def fuzzy(kernel: str, known: np.ndarray, unknown: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        fitted = FuzzySvm(kernel).fit(known, train.positive)
        return fitted.predict_proba(unknown)[:, 1], fitted.recognised(unknown)

    known, unknown = vectors(train, test)
    for kernel, options in KERNELS.items():
        yield f"fuzzy SVM, {kernel}", *fuzzy(kernel, known, unknown)
        plain = SVC(C=FuzzySvm().C, gamma="auto", class_weight="balanced", **options).fit(
            known, train.positive
        )
        yield f"plain SVM, {kernel}", plain.decision_function(unknown) + 0.5, True
        for group in dict.fromkeys(_GROUPS):
            kept = group != _GROUPS
            yield f"fuzzy SVM, {kernel}, without {group}", *fuzzy(kernel, known[:, kept], unknown[:, kept])
    gated = vectors(zeroed_in_motion(train), zeroed_in_motion(test))
    yield "fuzzy SVM, rbf, periodicity zeroed in motion", *fuzzy("rbf", *gated)
    model = fit_model(train, TrainingOptions("half", REVEALING))
    yield "fuzzy SVM, rbf, and appearance", model.scores(test.skin, test.appearance), True
    undecided = model.weights[-2] / 2 + model.weights[-1]
    yield "appearance alone", sigmoid(test.appearance @ model.weights[:-2] + undecided), True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--cache", type=Path)
    args = parser.parse_args()
    episodes = read_episodes(read_labelled(args.corpus), cache=args.cache)
    episodes = episodes.where(episodes.copy == list(COPIES).index("original"))
    runs = defaultdict(list)
    for held in (half for seed in range(_DEALS) for half in episodes.folds(2, seed)):
        test = episodes.where(held)
        weights = compute_sample_weight("balanced", test.positive) / held.sum()
        for name, scores, recognised in answers(episodes.where(~held), test):
            right = (scores > 0.5) == test.positive
            shares = [100 * weights @ (rows & recognised) for rows in (right, ~right)]
            runs[name].append([*shares, 100 - sum(shares), roc_auc_score(test.positive, scores)])
    print(f"{len(episodes.clip)} episodes, {episodes.positive.sum()} of them bare")
    print(
        "| Method | Correct | Wrong | Unrecognised | Deviation of correct | AUC |\n|---|---|---|---|---|---|"
    )
    for name, rows in runs.items():
        *shares, area = np.mean(rows, axis=0)
        cells = " | ".join(f"{abs(share):.1f}%" for share in (*shares, np.std(rows, axis=0)[0]))
        print(f"| {name} | {cells} | {area:.3f} |")


if __name__ == "__main__":
    main()
