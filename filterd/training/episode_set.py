"""A data set as a table of episodes."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from filterd.features.skin.episode import FEATURE_VERSION
from filterd.inference.detector import EXPLICIT, REVEALING
from filterd.training.dataset import Clip, DataError, as_label, read_dataset
from filterd.training.episode_data import load_appearance, measure
from filterd.training.extract import extract

_REVEALING_COLUMN = "bare_torso"
_HARMLESS = {"normal", "no", "false", "0", "harmless", "safe", "clean", "clothed", "sfw", "negative"}
_ROW_FIELDS = ("clip", "copy", "span", "skin", "appearance")

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class LabelledClips:
    """A data set's clips, and which of them are to be blocked.

    `to_block` runs in step with `clips`. `category` is the one that the labels suggest.
    """

    clips: list[Clip]
    to_block: Flags
    category: str


@dataclass(frozen=True)
class EpisodeSet:
    """The measured episodes of a data set, as a table.

    `to_block` runs in step with `clips`. The other arrays have a row for each episode of each copy. `clip`
    and `copy` are indices into `clips` and `COPIES`.
    """

    clips: list[Clip]
    to_block: Flags
    skipped: dict[Path, str]
    clip: NDArray[np.intp]
    copy: NDArray[np.intp]
    span: NDArray[Any]
    skin: NDArray[Any]
    appearance: NDArray[Any]

    @property
    def positive(self) -> Flags:
        return self.to_block[self.clip]

    @property
    def source(self) -> NDArray[np.intp]:
        """A number for each row's source group."""
        return np.unique([clip.group for clip in self.clips], return_inverse=True)[1][self.clip]

    def where(self, rows: NDArray[Any]) -> EpisodeSet:
        return replace(self, **{name: getattr(self, name)[rows] for name in _ROW_FIELDS})

    def any_by_clip(self, flags: Flags) -> Flags:
        return np.bincount(self.clip, flags, len(self.clips)) > 0

    def folds(self, count: int, seed: int = 0) -> Iterator[Flags]:
        """Returns the rows that each fold holds out.

        Sources are dealt out whole, one class after the other.
        """
        sources, rows = np.unique(self.source, return_inverse=True)
        shares = np.bincount(rows, self.positive) / np.bincount(rows)
        order = np.lexsort([np.random.default_rng(seed).random(len(sources)), shares])
        fold = np.argsort(order)[rows] % count
        return (fold == index for index in range(min(count, len(sources))))


def read_labelled(data: Path, column: str | None = None, block: Collection[str] = ()) -> LabelledClips:
    """Reads a data set. The labels to block are those given, or else the one that does not mean harmless."""
    clips = read_dataset(data, *([column] if column else ["label", _REVEALING_COLUMN]))
    labels = {clip.labels[0] for clip in clips}
    chosen = set(map(as_label, block)) or labels - _HARMLESS
    if not chosen <= labels or (not block and len(chosen) > 1):
        raise DataError(f"the labels are {', '.join(sorted(labels)[:20])}: name each to block with --block")
    torsos = chosen == {"yes"} and _REVEALING_COLUMN in clips[0].columns
    category = REVEALING if torsos or chosen <= {REVEALING, _REVEALING_COLUMN} else EXPLICIT
    return LabelledClips(clips, np.array([clip.labels[0] in chosen for clip in clips]), category)


def read_episodes(
    labelled: LabelledClips,
    embed: bool = True,
    models_dir: Path | None = None,
    cache: Path | None = None,
    jobs: int | None = None,
) -> EpisodeSet:
    if embed:
        load_appearance(models_dir)  # fetch once, and fail before the long work
    version = f"obscenity {FEATURE_VERSION} {embed}"
    job = partial(measure, embed=embed, models_dir=models_dir)
    found = extract(labelled.clips, job, version, cache, jobs)
    return EpisodeSet(
        found.clips,
        labelled.to_block[[clip.path not in found.skipped for clip in labelled.clips]],
        found.skipped,
        np.repeat(np.arange(len(found.clips)), [len(arrays["copy"]) for arrays in found.arrays]),
        *(np.concatenate([arrays[name] for arrays in found.arrays]) for name in _ROW_FIELDS[1:]),
    )
