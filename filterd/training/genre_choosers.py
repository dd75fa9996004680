"""Fits one node of the genre tree, and chooses its features by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from filterd.classify.genre_tree import Chooser
from filterd.classify.svm import Floats, Svm
from filterd.features.stretch import EMBEDDING
from filterd.training.genre_examples import Examples, Indices

_FOLDS = 4
_LINEAR_C = 10.0
_KERNEL_C = 18.0
_KERNEL_ROWS = 600  # bounds a kernel machine's size, and the time to fit it
_WORTH_ITS_COST = 0.97  # a later candidate must bring the loss down to this share
_LIGHT_BESIDE_EMBEDDING = 0.3


@dataclass(frozen=True, slots=True)
class Candidate:
    features: tuple[str, ...]
    kernel: Literal["linear", "quadratic", "gaussian"]

    def __str__(self) -> str:
        return f"{', '.join(self.features)} ({self.kernel})"


BLOCK_MOTION = ("average", "edges", "motion")
CARTOON = ("tone", "layout", "edge_intensity", "edges")
_PLAIN = ("average", "motion", "tone", "edge_intensity", "pace")
# Roughly from the cheapest to the dearest.
CANDIDATES = (
    Candidate(("layout",), "quadratic"),
    Candidate(("field",), "quadratic"),
    Candidate(CARTOON, "quadratic"),
    Candidate(BLOCK_MOTION, "gaussian"),
    Candidate(("intersection", *BLOCK_MOTION), "gaussian"),
    Candidate((*_PLAIN, "edges", "layout"), "linear"),
    Candidate((*_PLAIN, "edges", "layout"), "gaussian"),
    Candidate(("gait",), "linear"),
    Candidate(("shape",), "quadratic"),
    Candidate((EMBEDDING,), "linear"),
    Candidate((EMBEDDING, "pace", "motion"), "linear"),
    Candidate((EMBEDDING, *_PLAIN), "linear"),
)


@dataclass(frozen=True)
class Task:
    """`kind` numbers each clip's kind of footage, `children` is by kind, and `weight` by row."""

    examples: Examples
    clips: Indices
    kind: Indices
    children: tuple[int, ...]
    weight: Floats


@dataclass(frozen=True)
class Trial:
    """A candidate's weighted results on stretches from sources that it was not fitted on."""

    candidate: Candidate
    sharpness: float
    loss: float
    accuracy: float


def choose(task: Task, candidates: Sequence[Candidate]) -> tuple[Chooser, Trial] | None:
    trials = [trial for candidate in candidates if (trial := _try(task, candidate))]
    if not trials:
        return None
    best = trials[0]
    for trial in trials:
        if trial.loss < _WORTH_ITS_COST * best.loss:
            best = trial
    chooser = fit(task, best.candidate, task.clips)
    return (replace(chooser, sharpness=best.sharpness), best) if chooser else None


def fit(task: Task, candidate: Candidate, clips: Indices) -> Chooser | None:
    """None if some child has no stretch with these features."""
    examples = task.examples
    rows = examples.rows_of(clips)
    rows = rows[examples.has(candidate.features)[rows]]
    weight = task.weight[rows]
    if candidate.kernel != "linear" and len(rows) > _KERNEL_ROWS:
        rows, weight = _draw(rows, weight)
    kinds, answer = np.unique(task.kind[examples.clip[rows]], return_inverse=True)
    children = tuple(task.children[kind] for kind in kinds)
    if set(children) != set(task.children):
        return None
    weight = weight / weight.sum()
    centre, scale = _scaling(examples, candidate.features, rows, weight)
    scaled = (examples.matrix(candidate.features, rows) - centre) * scale
    machines = _machines(candidate.kernel, scaled, answer, weight * 100)
    return Chooser(candidate.features, centre, scale, machines, children)


def _draw(rows: Indices, weight: Floats) -> tuple[Indices, Floats]:
    """Fewer rows that stand for them all, taken at even steps of weight."""
    marks = (np.arange(_KERNEL_ROWS) + 0.5) / _KERNEL_ROWS * weight.sum()
    drawn, counts = np.unique(np.searchsorted(weight.cumsum(), marks), return_counts=True)
    return rows[drawn], counts.astype(float)


def _scaling(
    examples: Examples, names: Sequence[str], rows: Indices, weight: Floats
) -> tuple[Floats, Floats]:
    """Each feature gets a set share of the variance, however many values it has."""
    centres, scales = [], []
    for name in names:
        values = examples.features[name][rows]
        centre = weight @ values
        variance = weight @ (values - centre) ** 2
        spread = np.sqrt(variance + 0.3 * variance.mean() + 1e-9)
        share = _LIGHT_BESIDE_EMBEDDING if EMBEDDING in names and name != EMBEDDING else 1.0
        centres.append(centre)
        scales.append(share / spread / np.sqrt(len(centre)))
    return np.concatenate(centres, dtype=np.float32), np.concatenate(scales, dtype=np.float32)


def _machines(kernel: str, rows: Floats, answer: Indices, weight: Floats) -> tuple[Svm, ...]:
    if kernel == "linear":
        fitted = LogisticRegression(C=_LINEAR_C, tol=1e-3, max_iter=300).fit(rows, answer, weight)
        signs = (-0.5, 0.5) if len(fitted.coef_) == 1 else (1,)
        planes = zip(fitted.coef_, fitted.intercept_.tolist(), strict=True)
        return tuple(Svm.linear(sign * normal, sign * offset) for normal, offset in planes for sign in signs)
    svc = SVC(C=_KERNEL_C, kernel="rbf" if kernel == "gaussian" else "poly", degree=2, coef0=1)
    return tuple(Svm.of(svc.fit(rows, answer == kind, weight)) for kind in range(answer.max() + 1))


def _try(task: Task, candidate: Candidate) -> Trial | None:
    examples = task.examples
    present, count = examples.has(candidate.features), max(task.children) + 1
    held_out = []
    for fit_clips, test_clips in examples.folds(task.clips, task.kind, _FOLDS):
        rows = examples.rows_of(test_clips)
        rows = rows[present[rows]]
        if chooser := fit(task, candidate, fit_clips):
            scores = chooser.scores(examples.matrix(candidate.features, rows))
            held_out.append((rows, scores, np.eye(count)[list(chooser.children)]))
    if not held_out:
        return None
    rows = examples.rows_of(task.clips)
    truth, weight = np.array(task.children)[task.kind[examples.clip[rows]]], task.weight[rows]
    prior = np.bincount(truth, weight, count) / weight.sum()

    def probabilities(sharpness: float) -> Floats:
        """Where the features cannot be had, a candidate knows no more than the prior."""
        table = np.tile(prior, (len(rows), 1))
        for tested, scores, by_child in held_out:
            table[np.searchsorted(rows, tested)] = softmax(sharpness * scores, axis=1) @ by_child
        return table

    def loss(sharpness: float) -> float:
        right = probabilities(sharpness)[np.arange(len(rows)), truth]
        return float(np.average(-np.log(right + 1e-3), weights=weight) + 0.01)

    sharpness = float(minimize_scalar(loss, bounds=(0.1, 6), method="bounded", options={"xatol": 0.02}).x)
    accuracy = np.average(probabilities(sharpness).argmax(axis=1) == truth, weights=weight)
    return Trial(candidate, sharpness, loss(sharpness), float(accuracy))
