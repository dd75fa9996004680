"""The stretches of a data set as one table, each with its place in the genre tree."""

import json
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from filterd.classify.genre_tree import OTHER, GenrePath
from filterd.classify.model_files import SHIPPED, Arrays
from filterd.classify.svm import Floats
from filterd.core.errors import ModelError
from filterd.features.genre.stretch import FEATURE_VERSION, FEATURES, NETWORKS, SCENE
from filterd.training.dataset import Clip, read_dataset
from filterd.training.extract import extract
from filterd.training.genre_features import COPIES, measure, shared_embedder, shared_siglip

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Examples:
    """The measured stretches of a data set, as a table.

    `clips` and `paths` run in step. Every array has a row for each stretch and each copy of one.
    """

    clips: Sequence[Clip]
    paths: Sequence[GenrePath]
    clip: Indices
    spans: Floats
    features: Arrays
    skipped: dict[Path, str] = field(default_factory=dict)

    @classmethod
    def of(cls, clips: Sequence[Clip], measured: Sequence[Arrays]) -> Examples:
        lengths = [len(arrays["span"]) for arrays in measured]
        features = {}
        for name in FEATURES:
            width = max(arrays[name].shape[1] for arrays in measured)
            features[name] = np.vstack([np.broadcast_to(a[name], (len(a[name]), width)) for a in measured])
        spans = np.vstack([arrays["span"] for arrays in measured])
        return cls(clips, place(clips), np.repeat(np.arange(len(clips)), lengths), spans, features)

    @cached_property
    def genres(self) -> NDArray[np.str_]:
        """Each clip's genre."""
        return np.array([clip.labels[-1] for clip in self.clips])

    @cached_property
    def groups(self) -> NDArray[np.str_]:
        """Each clip's source group."""
        return np.array([clip.group for clip in self.clips])

    def has(self, names: Sequence[str]) -> NDArray[np.bool_]:
        """Returns for each row whether it has all of these features."""
        return np.asarray(np.all([~np.isnan(self.features[name][:, 0]) for name in names], axis=0))

    def without(self, names: Collection[str]) -> Examples:
        """Returns the table as if these features could not be had."""
        missing = np.full((len(self.clip), 1), np.nan, np.float32)
        return replace(self, features=self.features | dict.fromkeys(names, missing))

    def matrix(self, names: Sequence[str], rows: Indices) -> Floats:
        return np.hstack([self.features[name][rows] for name in names])

    def feature(self, row: int, name: str) -> Floats | None:
        value = self.features[name][row]
        return None if np.isnan(value[0]) else value

    def rows_of(self, clips: Indices) -> Indices:
        """Returns the rows to learn from: all that were long enough to measure."""
        return np.flatnonzero(np.isin(self.clip, clips) & self.has(["pace"]))

    def originals(self, clip: int) -> Indices:
        """Returns a clip's own stretches, in order."""
        return np.flatnonzero((self.clip == clip) & (self.spans[:, 3] == 0))

    def weights(self, rows: Indices, labels: NDArray[Any]) -> Floats:
        """Returns the rows' weights: equal for each label, then for its clips, then for their seconds."""
        clip, seconds = self.clip[rows], self.spans[rows, 1] - self.spans[rows, 0]
        _, label, counts = np.unique(labels[np.unique(clip)], return_inverse=True, return_counts=True)
        peers = counts[label][np.unique(clip, return_inverse=True)[1]]
        return np.asarray(seconds / np.bincount(clip, seconds)[clip] / peers)

    def folds(
        self, clips: Indices, labels: NDArray[Any], count: int, seed: int = 0
    ) -> list[tuple[Indices, Indices]]:
        """Returns for each fold the clips to fit on and the clips to test on, with no source in both."""
        from sklearn.model_selection import StratifiedGroupKFold  # slow to import, and `eval` needs none

        count = min(
            count, int(np.unique(labels[clips], return_counts=True)[1].max()), len(set(self.groups[clips]))
        )
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            splits = list(splitter.split(clips, labels[clips], self.groups[clips]))
        return [(clips[fit], clips[test]) for fit, test in splits if len(test)]


def read_clips(data: Path, label_column: str | None = None) -> list[Clip]:
    return read_dataset(data, *([label_column] if label_column else ["genre", "label"]))


def read_examples(
    clips: Sequence[Clip],
    networks: Collection[str] = NETWORKS,
    models_dir: Path | None = None,
    cache: Path | None = None,
    jobs: int | None = None,
    copies: int = COPIES,
) -> Examples:
    """Measures the clips. `networks` names those to measure among the features that need one."""
    if networks:
        shared_embedder(models_dir)  # load them once, and fail before the long work
    if SCENE in networks and (problem := shared_siglip(models_dir).problem()):
        raise ModelError(f"the feature `{SCENE}` needs SigLIP: {problem}")
    job = partial(measure, networks=networks, models_dir=models_dir, copies=copies)
    found = extract(clips, job, f"genre {FEATURE_VERSION} {sorted(networks)} {copies}", cache, jobs)
    return replace(Examples.of(found.clips, found.arrays), skipped=found.skipped)


def place(clips: Sequence[Clip]) -> list[GenrePath]:
    """Returns each clip's path in the genre tree.

    Nested labels are their own tree. Flat ones go into the shipped tree, if it knows them all. There, a
    manifest's `class` column says more about a clip whose genre is `other`.
    """
    listed = json.loads((SHIPPED / "genre-tree.json").read_bytes())
    known = {label: tuple(path.split("/")) for label, path in listed.items()}
    if not all(clip.labels == known.get(clip.labels[0], ())[-1:] for clip in clips):
        return [clip.labels for clip in clips]
    return [
        known.get(clip.columns.get("class", "").lower(), known[OTHER])
        if clip.labels == (OTHER,)
        else known[clip.labels[0]]
        for clip in clips
    ]
