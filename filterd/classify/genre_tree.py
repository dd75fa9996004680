"""A tree of genres. Each node chooses a child by its own features, computed only if it is reached."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from filterd.classify.model_files import SHIPPED, Arrays, ModelFiles, load_model, nest, unnest
from filterd.classify.svm import Floats, Svm
from filterd.features.genre.stretch import FEATURE_VERSION, FEATURES, NETWORKS

KIND = "genre"
OTHER = "other"
_WORTH_ENTERING = 0.05  # a branch less likely than this is not entered
_WORTH_SAYING = 0.6  # below a genre, a path goes on only to a child as likely as this

FeatureLookup = Callable[[str], Floats | None]
GenrePath = tuple[str, ...]


@dataclass(frozen=True)
class NodeClassifier:
    """The classifier that chooses among a node's children.

    It has one machine against the rest for each kind of footage, whose probabilities add up by `children`.
    """

    features: tuple[str, ...]
    centre: Floats
    scale: Floats
    machines: tuple[Svm, ...]
    children: tuple[int, ...]
    sharpness: float = 1.0

    def scores(self, rows: Floats) -> Floats:
        scaled = (rows - self.centre) * self.scale
        return np.column_stack([machine.decision(scaled) for machine in self.machines])

    def probabilities(self, features: FeatureLookup) -> Floats | None:
        """Returns the probability of each child, or None if a feature cannot be had."""
        values = []
        for name in self.features:
            if (value := features(name)) is None:
                return None
            values.append(value)
        scores = self.sharpness * self.scores(np.concatenate(values, dtype=np.float32)[None])[0]
        odds = np.bincount(self.children, np.exp(scores - scores.max()))
        return np.asarray(odds / odds.sum())


@dataclass(frozen=True)
class GenreNode:
    """A node of the genre tree.

    `genre` is what all that lies under this node is reported as, or None if that is still open.
    """

    name: str
    genre: str | None
    children: tuple[GenreNode, ...] = ()
    classifier: NodeClassifier | None = None

    def walk(self, path: GenrePath = ()) -> Iterator[tuple[GenrePath, GenreNode]]:
        yield path, self
        for child in self.children:
            yield from child.walk((*path, child.name))

    def choices(self, features: FeatureLookup) -> list[tuple[GenreNode, float]]:
        """Returns each child with its probability, or nothing if a feature cannot be had."""
        if self.classifier is None:  # a leaf, or a node with one child
            return [(child, 1.0) for child in self.children]
        probabilities = self.classifier.probabilities(features)
        return [] if probabilities is None else list(zip(self.children, probabilities.tolist(), strict=True))


@dataclass(frozen=True, slots=True)
class GenreReading:
    """The tree's answer on one stretch.

    It holds the probability of each genre that was reached, and the likeliest path to it.
    """

    probabilities: dict[str, float]
    paths: dict[str, GenrePath]


@dataclass(frozen=True)
class GenreModel:
    """A trained genre tree. `trained_on` holds a fingerprint of each file that it learned from."""

    root: GenreNode
    trained_on: tuple[int, ...] = ()

    @cached_property
    def genres(self) -> frozenset[str]:
        """Every name that a rule may use."""
        return frozenset(path[-1] for path, _ in self.root.walk() if path) | {OTHER}

    @cached_property
    def networks(self) -> frozenset[str]:
        """The features of its nodes that need a network."""
        classifiers = (node.classifier for _, node in self.root.walk() if node.classifier)
        return frozenset(name for each in classifiers for name in each.features if name in NETWORKS)

    def read(self, features: FeatureLookup) -> GenreReading:
        ends = sorted(_descend(self.root, (), 1.0, features), key=lambda end: end[0])
        total = sum(mass for mass, _, _ in ends)
        probabilities: dict[str, float] = defaultdict(float)
        likeliest = {}
        for mass, path, node in ends:
            probabilities[node.genre or OTHER] += mass / total
            likeliest[node.genre or OTHER] = path, node
        paths = {genre: path for genre, (path, _) in likeliest.items()}
        winner = max(probabilities, key=probabilities.__getitem__)
        paths[winner] += _refine(likeliest[winner][1], features)
        return GenreReading(dict(probabilities), paths)

    def to_files(self) -> ModelFiles:
        arrays: Arrays = {"trained_on": np.array(self.trained_on, np.int64)}
        return ModelFiles(KIND, FEATURE_VERSION, {"tree": _describe(self.root, "node", arrays)}, arrays)


def load_genre_models(folder: Path | None, with_embedding: bool, with_scenes: bool) -> list[GenreModel]:
    """Loads the model in `folder`, or else the shipped ones that these networks allow, the best first."""
    if folder:
        return [load_genre_model(folder)]
    names = ["genre"] * with_scenes + ["genre-mobilenet"] if with_embedding else ["genre-basic"]
    return [load_genre_model(SHIPPED / name) for name in names]


def load_genre_model(folder: Path) -> GenreModel:
    def build(files: ModelFiles) -> GenreModel:
        root = _build(files.settings["tree"], "node", files.arrays)
        return GenreModel(root, tuple(files.arrays["trained_on"].tolist()))

    return load_model(folder, KIND, FEATURE_VERSION, build)


def _descend(
    node: GenreNode, path: GenrePath, mass: float, features: FeatureLookup
) -> Iterator[tuple[float, GenrePath, GenreNode]]:
    """Goes down each likely branch until its genre is settled, or a node cannot choose."""
    choices = [] if node.genre else node.choices(features)
    if not choices:
        yield mass, path, node
    best = max((probability for _, probability in choices), default=0)
    for child, probability in choices:
        if child.genre or probability == best or mass * probability >= _WORTH_ENTERING:
            yield from _descend(child, (*path, child.name), mass * probability, features)


def _refine(node: GenreNode, features: FeatureLookup) -> GenrePath:
    for child, probability in node.choices(features):
        if probability >= _WORTH_SAYING:
            return child.name, *_refine(child, features)
    return ()


def _describe(node: GenreNode, key: str, arrays: Arrays) -> dict[str, Any]:
    """Returns the node as JSON. Its arrays are added to `arrays`."""
    description: dict[str, Any] = {"name": node.name, "genre": node.genre}
    if classifier := node.classifier:
        arrays |= nest(key, {"centre": classifier.centre, "scale": classifier.scale})
        for index, machine in enumerate(classifier.machines):
            halved = {"vectors": machine.vectors.astype(np.float16)}  # they are most of the file
            arrays |= nest(f"{key}.machine{index}", machine.to_arrays() | halved)
        description |= {
            "features": classifier.features,
            "child_of_machine": classifier.children,
            "sharpness": classifier.sharpness,
        }
    children = [_describe(child, f"{key}-{n}", arrays) for n, child in enumerate(node.children)]
    return description | {"children": children}


def _build(description: dict[str, Any], key: str, arrays: Arrays) -> GenreNode:
    children = tuple(_build(child, f"{key}-{n}", arrays) for n, child in enumerate(description["children"]))
    if "features" not in description:
        return GenreNode(description["name"], description["genre"], children)
    if unknown := set(description["features"]) - set(FEATURES):
        raise ValueError(f"it asks for the unknown feature {unknown.pop()}")
    own, answers = unnest(key, arrays), tuple(description["child_of_machine"])
    machines = tuple(Svm.from_arrays(unnest(f"machine{index}", own)) for index in range(len(answers)))
    classifier = NodeClassifier(
        tuple(description["features"]),
        own["centre"],
        own["scale"],
        machines,
        answers,
        description["sharpness"],
    )
    return GenreNode(description["name"], description["genre"], children, classifier)
