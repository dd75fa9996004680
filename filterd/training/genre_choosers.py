"""The fitting of one node of the genre tree, whose features are chosen by cross-validation.

SciPy and scikit-learn are imported where they are used: that takes seconds, and `eval` fits nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from filterd.classify.genre_tree import NodeClassifier
from filterd.classify.svm import Floats, Svm
from filterd.features.genre.stretch import EMBEDDING, NETWORKS, SCENE
from filterd.training.genre_examples import Examples, Indices

_FOLDS = 3
_SHRINKAGE = 0.002
_KERNEL_C = 1800.0  # for weights that add up to 1
_KERNEL_ROWS = 600  # bounds a kernel machine's size, and the time to fit it
_WORTH_ITS_COST = 0.97  # a later candidate must bring the loss down to this share
_LIGHT_BESIDE_EMBEDDING = 0.3


@dataclass(frozen=True, slots=True)
class Candidate:
    """A set of features and a kernel that a node may be fitted with."""

    features: tuple[str, ...]
    kernel: Literal["linear", "quadratic", "gaussian"]

    def __str__(self) -> str:
        return f"{', '.join(self.features)} ({self.kernel})"


BLOCK_MOTION = ("average", "edges", "motion")
CARTOON = ("tone", "layout", "edge_intensity", "edges")
_PLAIN = (*CARTOON, "average", "motion", "pace")
# Roughly from the cheapest to the dearest.
CANDIDATES = (
    Candidate(("layout",), "quadratic"),
    Candidate(("field",), "quadratic"),
    Candidate(CARTOON, "quadratic"),
    Candidate(BLOCK_MOTION, "gaussian"),
    Candidate(("intersection", *BLOCK_MOTION), "gaussian"),
    Candidate(_PLAIN, "linear"),
    Candidate(_PLAIN, "gaussian"),
    Candidate(("gait",), "linear"),
    Candidate(("shape",), "quadratic"),
    Candidate((EMBEDDING,), "linear"),
    Candidate((EMBEDDING, "pace", "motion"), "linear"),
    Candidate((SCENE,), "linear"),
    Candidate((SCENE, "pace"), "linear"),
)


@dataclass(frozen=True)
class NodeProblem:
    """The data on which one node learns to tell its children apart.

    `kind` numbers each clip's kind of footage, `children` is by kind, and `weight` by row.
    """

    examples: Examples
    clips: Indices
    kind: Indices
    children: tuple[int, ...]
    weight: Floats


@dataclass(frozen=True)
class Trial:
    """A candidate's weighted results on stretches from sources that it was not fitted on.

    `sharpness`, and `offsets` by child, calibrate its scores. Without the offsets a child with few sources,
    which is learned by heart, would be chosen too seldom on new ones.
    """

    candidate: Candidate
    sharpness: float
    offsets: Floats
    loss: float
    accuracy: float


def choose(problem: NodeProblem, candidates: Sequence[Candidate]) -> tuple[NodeClassifier, Trial] | None:
    """Fits the best candidate by cross-validation, and returns it with its trial. None if none fits."""
    trials = [trial for candidate in candidates if (trial := _try(problem, candidate))]
    if not trials:
        return None
    best = trials[0]
    for trial in trials:
        if trial.loss < _WORTH_ITS_COST * best.loss:
            best = trial
    classifier = fit(problem, best.candidate, problem.clips)
    if classifier is None:
        return None
    machines = tuple(
        replace(machine, intercept=machine.intercept + best.offsets[child] / best.sharpness)
        for machine, child in zip(classifier.machines, classifier.children, strict=True)
    )
    return replace(classifier, machines=machines, sharpness=best.sharpness), best


def fit(problem: NodeProblem, candidate: Candidate, clips: Indices) -> NodeClassifier | None:
    """Fits a candidate on these clips, or returns None if some child has no stretch with its features."""
    examples = problem.examples
    rows = examples.rows_of(clips)
    rows = rows[examples.has(candidate.features)[rows]]
    weight = problem.weight[rows]
    if candidate.kernel != "linear" and len(rows) > _KERNEL_ROWS:
        rows, weight = _draw(rows, weight)
    kinds, answer = np.unique(problem.kind[examples.clip[rows]], return_inverse=True)
    children = tuple(problem.children[kind] for kind in kinds)
    if set(children) != set(problem.children):
        return None
    weight = weight / weight.sum()
    centre, scale = _scaling(examples, candidate.features, rows, weight)
    scaled = (examples.matrix(candidate.features, rows) - centre) * scale
    machines = _machines(candidate.kernel, scaled, answer, weight)
    return NodeClassifier(candidate.features, centre, scale, machines, children)


def _draw(rows: Indices, weight: Floats) -> tuple[Indices, Floats]:
    """Returns fewer rows that stand for them all, taken at even steps of weight."""
    marks = (np.arange(_KERNEL_ROWS) + 0.5) / _KERNEL_ROWS * weight.sum()
    drawn, counts = np.unique(np.searchsorted(weight.cumsum(), marks), return_counts=True)
    return rows[drawn], counts.astype(float)


def _scaling(
    examples: Examples, names: Sequence[str], rows: Indices, weight: Floats
) -> tuple[Floats, Floats]:
    """Returns the centre and scale of each value.

    Each feature gets a set share of the variance, however many values it has.
    """
    centres, scales = [], []
    for name in names:
        values = examples.features[name][rows]
        centre = weight @ values
        variance = weight @ (values - centre) ** 2
        spread = np.sqrt(variance + 0.3 * variance.mean() + 1e-9)
        share = _LIGHT_BESIDE_EMBEDDING if names[0] in NETWORKS and name not in NETWORKS else 1.0
        centres.append(centre)
        scales.append(share / spread / np.sqrt(len(centre)))
    return np.concatenate(centres, dtype=np.float32), np.concatenate(scales, dtype=np.float32)


def _machines(kernel: str, rows: Floats, answer: Indices, weight: Floats) -> tuple[Svm, ...]:
    if kernel == "linear":
        return _discriminants(rows, answer, weight.astype(np.float32))
    from sklearn.svm import SVC

    variance = rows.astype(np.float64).var()
    gamma = 1 / (rows.shape[1] * variance) if variance else 1.0  # what scikit-learn calls "scale"
    svc = SVC(C=_KERNEL_C, kernel="rbf" if kernel == "gaussian" else "poly", gamma=gamma, degree=2, coef0=1)
    return tuple(Svm.of(svc.fit(rows, answer == kind, weight)) for kind in range(answer.max() + 1))


def _discriminants(rows: Floats, answer: Indices, weight: Floats) -> tuple[Svm, ...]:
    """Fits Fisher's discriminants, with a shrunk covariance. scikit-learn's take no weights."""
    from scipy.linalg import cho_factor, cho_solve

    members = (answer == np.unique(answer)[:, None]) * weight
    means = members @ rows / members.sum(axis=1, keepdims=True)
    scatter = (rows - means[answer]) * np.sqrt(weight)[:, None]
    covariance = scatter.T @ scatter + _SHRINKAGE * np.eye(rows.shape[1], dtype=np.float32)
    normals = cho_solve(cho_factor(covariance), means.T).T
    return tuple(
        Svm.linear(normal, float(-normal @ mean / 2)) for normal, mean in zip(normals, means, strict=True)
    )


def _try(problem: NodeProblem, candidate: Candidate) -> Trial | None:
    from scipy.optimize import minimize
    from scipy.special import softmax

    examples = problem.examples
    present, count = examples.has(candidate.features), max(problem.children) + 1
    held_out = []
    for fit_clips, test_clips in examples.folds(problem.clips, problem.kind, _FOLDS):
        rows = examples.rows_of(test_clips)
        rows = rows[present[rows]]
        if classifier := fit(problem, candidate, fit_clips):
            scores = classifier.scores(examples.matrix(candidate.features, rows))
            held_out.append((rows, scores, np.eye(count)[list(classifier.children)]))
    if not held_out:
        return None
    rows = examples.rows_of(problem.clips)
    truth, weight = np.array(problem.children)[problem.kind[examples.clip[rows]]], problem.weight[rows]
    prior = np.bincount(truth, weight, count) / weight.sum()

    def probabilities(tuning: Floats) -> Floats:
        """Returns each row's held-out probabilities by child.

        Where the features cannot be had, a candidate knows no more than the prior.
        """
        table = np.tile(prior, (len(rows), 1))
        for tested, scores, by_child in held_out:
            tuned = tuning[0] * scores + by_child @ tuning[1:]
            table[np.searchsorted(rows, tested)] = softmax(tuned, axis=1) @ by_child
        return table

    def loss(tuning: Floats) -> float:
        right = probabilities(tuning)[np.arange(len(rows)), truth]
        return float(np.average(-np.log(right + 1e-3), weights=weight) + 0.01)

    found = minimize(loss, [0.3] + [0] * count, bounds=[(0.02, 6)] + [(-2, 2)] * count, tol=1e-4)
    accuracy = np.average(probabilities(found.x).argmax(axis=1) == truth, weights=weight)
    return Trial(candidate, float(found.x[0]), found.x[1:], float(found.fun), float(accuracy))
