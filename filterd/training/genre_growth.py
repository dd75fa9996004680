"""Grows the genre tree from labelled clips, as far as there is data to trust."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from filterd.classify.genre_tree import OTHER, GenreModel, GenreNode, GenrePath
from filterd.training.dataset import Clip, DataError
from filterd.training.genre_choosers import CANDIDATES, Candidate, NodeProblem, Trial, choose
from filterd.training.genre_examples import Examples, Indices

FEWEST_SOURCES = 5
_OTHER_WEIGHT = 4  # in genres, since most video is of none


@dataclass(frozen=True)
class GrownTree:
    """A fitted genre tree, with the trial that won at each node.

    `thin` counts the sources of each label that had too few to become a node.
    """

    model: GenreModel
    trials: dict[GenrePath, Trial]
    thin: dict[GenrePath, int]


def check_sources(clips: Sequence[Clip]) -> None:
    """Refuses, before the long work, data from which no node could grow."""
    sources = Counter(
        path
        for path, _ in {
            (clip.labels[:end], clip.group) for clip in clips for end in range(1, len(clip.labels) + 1)
        }
    )
    parents = Counter(path[:-1] for path, count in sources.items() if count >= FEWEST_SOURCES)
    if max(parents.values(), default=0) < 2:
        found = ", ".join(f"{'/'.join(path)} has {count}" for path, count in sources.most_common(8))
        raise DataError(
            f"training needs two labels with {FEWEST_SOURCES} or more source videos each: {found}"
        )


def grow(
    examples: Examples,
    clips: Indices,
    candidates: Sequence[Candidate] = CANDIDATES,
    fewest: int = FEWEST_SOURCES,
) -> GrownTree:
    grower = _TreeGrower(examples, clips, candidates, fewest)
    root = grower.node((), clips)
    if not grower.trials:
        raise DataError(f"training needs two labels with {fewest} or more readable source videos each")
    return GrownTree(GenreModel(root), grower.trials, grower.thin)


class _TreeGrower:
    """Grows the tree node by node, and notes its trials and thin labels."""

    def __init__(
        self, examples: Examples, clips: Indices, candidates: Sequence[Candidate], fewest: int
    ) -> None:
        self.trials: dict[GenrePath, Trial] = {}
        self.thin: dict[GenrePath, int] = {}
        self._examples = examples
        self._candidates = candidates
        self._fewest = fewest
        # One set of weights for the whole tree, so that the nodes' probabilities multiply to a genre's.
        rows = examples.rows_of(clips)
        self._weight = np.zeros(len(examples.clip))
        self._weight[rows] = examples.weights(rows, examples.genres)
        self._weight[examples.genres[examples.clip] == OTHER] *= _OTHER_WEIGHT

    def node(self, path: GenrePath, clips: Indices) -> GenreNode:
        name = path[-1] if path else ""
        genres = set(self._examples.genres[clips].tolist())
        leaf = GenreNode(name, genres.pop() if len(genres) == 1 and name != OTHER else name)
        if name == OTHER or all(len(self._examples.paths[clip]) == len(path) for clip in clips):
            return leaf
        branches = self._branches(path, clips)
        children = tuple(self.node((*path, child), members) for child, members in branches.items())
        genre = children[0].genre if len({child.genre for child in children}) == 1 else None
        if len(children) > 1:
            chosen = choose(self._problem(list(branches.values())), self._candidates)
            if chosen:
                classifier, self.trials[path] = chosen
                return GenreNode(name, genre, children, classifier)
        # A lone leaf must not claim its thin siblings' footage.
        elif any(child.children or len(branches[child.name]) == len(clips) for child in children):
            return GenreNode(name, genre, children)
        return leaf

    def _branches(self, path: GenrePath, clips: Indices) -> dict[str, Indices]:
        """Returns the clips of each child. Those of thin ones join `other`, which may be too thin itself."""
        names = np.array([(*self._examples.paths[clip], OTHER)[len(path)] for clip in clips], object)
        for name in sorted(set(names) - {OTHER}):
            if (count := self._sources(clips[names == name])) < self._fewest:
                self.thin[*path, name] = count
                names[names == name] = OTHER
        branches = {name: clips[names == name] for name in sorted(set(names))}
        return {name: members for name, members in branches.items() if self._sources(members) >= self._fewest}

    def _sources(self, clips: Indices) -> int:
        return len(set(self._examples.groups[clips]))

    def _problem(self, branches: list[Indices]) -> NodeProblem:
        """Returns the problem of telling these branches apart.

        A child that holds several genres gets a machine for each: one plane seldom fences them all in.
        """
        kind = np.zeros(len(self._examples.clips), np.intp)
        children: list[int] = []
        for child, members in enumerate(branches):
            genres, index = np.unique(self._examples.genres[members], return_inverse=True)
            kind[members] = len(children) + index
            children += [child] * len(genres)
        return NodeProblem(self._examples, np.concatenate(branches), kind, tuple(children), self._weight)
