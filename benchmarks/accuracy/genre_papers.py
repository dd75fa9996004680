"""The comparisons of two papers, repeated on the corpus and cross-validated by source.

They are "Genre-specific modeling of visual features for efficient content based video shot classification and
retrieval" and "Enhanced Video Classification System Using a Block-Based Motion Vector".
"""

import time
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from statistics import fmean

import numpy as np
from sklearn.metrics import balanced_accuracy_score, f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import BernoulliNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from benchmarks.accuracy.genre import FOLDS, examples_from_arguments
from filterd.analysis.sampler import track
from filterd.analysis.stretches import StretchTracker
from filterd.classify.genre_tree import OTHER, load_genre_model
from filterd.classify.model_files import SHIPPED
from filterd.features.genre.stretch import FEATURES, NETWORKS, SCENE, Stretch
from filterd.inference.hub import load_embedder
from filterd.ingest.source import read_pictures
from filterd.training.genre_choosers import BLOCK_MOTION, CANDIDATES, CARTOON, Candidate
from filterd.training.genre_examples import Examples
from filterd.training.genre_results import cross_validate, recalls

_HISTOGRAMS = (("intersection",), ("average",), ("intersection", "average"))
_SVM = OneVsRestClassifier(SVC(C=10, class_weight="balanced"))
_RIVALS = {
    "Bernoulli naive Bayes": BernoulliNB(fit_prior=False),
    "decision tree": DecisionTreeClassifier(class_weight="balanced", random_state=0),
    "5 nearest neighbours": KNeighborsClassifier(),
}
_PAPERS = [candidate for candidate in CANDIDATES if not {*NETWORKS, "pace"} & set(candidate.features)]
_PAPERS_FLAT = Candidate((*CARTOON, "field", "average", "motion"), "linear")
_WITHOUT_SIGLIP = ("genre-mobilenet", "genre-basic")
_OURS_FLAT = Candidate((SCENE, "pace"), "linear")


def block_motion(examples: Examples) -> None:
    """Six genres. Each stretch of a clip has a vote, weighted by its length."""
    print("| Features | Classifier | Balanced accuracy | Mean F1 |\n|---|---|---|---|")
    cases = [
        ((*colours, "edges", *motion), "Gaussian SVM", _SVM)
        for motion in ((), ("motion",))
        for colours in _HISTOGRAMS
    ]
    cases += [(BLOCK_MOTION, name, classifier) for name, classifier in _RIVALS.items()]
    clips = np.flatnonzero(examples.genres != OTHER)
    for names, title, classifier in cases:
        answers = {}
        for fit, test in examples.folds(clips, examples.genres, FOLDS):
            rows = examples.rows_of(fit)
            model = make_pipeline(StandardScaler(), classifier)
            model.fit(examples.matrix(names, rows), examples.genres[examples.clip[rows]])
            for clip in test:
                rows = np.intersect1d(examples.originals(clip), examples.rows_of(test))
                votes = Counter()
                for genre, span in zip(
                    model.predict(examples.matrix(names, rows)), examples.spans[rows], strict=True
                ):
                    votes[genre] += span[1] - span[0]
                answers[clip] = votes.most_common(1)[0][0]
        pair = examples.genres[list(answers)], list(answers.values())
        scores = f"{balanced_accuracy_score(*pair):.1%} | {f1_score(*pair, average='macro'):.2f}"
        print(f"| {', '.join(names)} | {title} | {scores} |", flush=True)


def by_node(examples: Examples) -> None:
    """Balanced accuracy over a node's children, on the stretches that truly lie under it."""
    flat = replace(examples, paths=[("/".join(path),) for path in examples.paths])
    columns = {
        "Papers' features, tree": (examples, _PAPERS),
        "Papers' features, flat": (flat, [_PAPERS_FLAT]),
        "Ours, tree": (examples, CANDIDATES),
        "Ours, flat": (flat, [_OURS_FLAT]),
    }
    shipped = load_genre_model(SHIPPED / "genre")
    forks = {
        path: [child.name for child in node.children] for path, node in shipped.root.walk() if node.classifier
    }
    table = defaultdict(list)
    for data, candidates in columns.values():
        pairs, outcomes = defaultdict(list), []
        for model, fold in cross_validate(data, FOLDS, candidates):
            outcomes += fold
            for row in examples.rows_of(np.array([outcome.clip for outcome in fold])):
                truth = examples.paths[examples.clip[row]]
                for depth in range(len(truth) if examples.spans[row, 3] == 0 else 0):
                    if truth[depth] in forks.get(truth[:depth], ()):
                        answer = _child(model, truth[:depth], partial(examples.feature, row), data is flat)
                        pairs[truth[:depth], truth[depth]].append(answer == truth[depth])
        for path, children in forks.items():
            table["/".join(path) or "(root)"].append(fmean(fmean(pairs[path, child]) for child in children))
        table["seven genres, by clip"].append(fmean(recalls(outcomes).values()))
    print("\n| Node |", " | ".join(columns), "|\n|---|---|---|---|---|")
    for name, scores in table.items():
        print(f"| {name} |", " | ".join(f"{score:.1%}" for score in scores), "|", flush=True)


def _child(model, path, features, is_flat) -> str | None:
    """A flat classifier's answer at a node is the child whose leaves are likeliest together."""
    masses = Counter()
    node = model.root if is_flat else dict(model.root.walk()).get(path)
    for child, probability in node.choices(features) if node else ():
        names = tuple(child.name.split("/")) if is_flat else (*path, child.name)
        if names[: len(path)] == path:
            masses[names[len(path)]] += probability
    return max(masses, key=masses.get, default=None)


def on_demand(examples: Examples) -> None:
    embedder, seconds = load_embedder(None), Counter()
    ways = {}
    for name in _WITHOUT_SIGLIP:
        model = load_genre_model(SHIPPED / name)
        used = {
            feature
            for _, node in model.root.walk()
            if node.classifier
            for feature in node.classifier.features
        }
        every = FEATURES.keys() - (set(NETWORKS) - model.networks)
        ways |= {
            (name, "on demand"): (model, ()),
            (name, "tree's"): (model, used),
            (name, "all"): (model, every),
        }

    def judge(span):
        seconds["video"] += span.end_s - span.start_s
        for way, (model, first) in ways.items() if span.samples else ():
            stretch = Stretch([replace(s, shared={}) for s in span.samples], span.boundary_ages_s, embedder)
            began = time.process_time()
            for feature in first:
                stretch.feature(feature)
            model.read(stretch.feature)
            seconds[way] += time.process_time() - began
        return []

    for clip in examples.clips[::6]:
        list(track(read_pictures(clip.path), StretchTracker(judge)))
    print("\n| ms per video-second | On demand | All that its nodes use | Every feature |\n|---|---|---|---|")
    for name in _WITHOUT_SIGLIP:
        costs = (1000 * seconds[way] / seconds["video"] for way in ways if way[0] == name)
        print(f"| {name} |", " | ".join(f"{cost:.1f}" for cost in costs), "|")


if __name__ == "__main__":
    corpus = examples_from_arguments(__doc__)
    for comparison in (block_motion, on_demand, by_node):
        comparison(corpus)
