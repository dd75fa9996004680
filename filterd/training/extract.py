"""Measures many clips in parallel, and keeps the results so that a stopped run resumes."""

import hashlib
import io
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track

from filterd.classify.model_files import Arrays
from filterd.core.errors import FilterdError, SourceError
from filterd.inference.hub import cache_dir, store
from filterd.processes.pool import in_parallel
from filterd.training.dataset import Clip, DataError

Measure = Callable[[Path], Arrays]
"""A function that measures one file in a forked process, and raises `SourceError` if it cannot use it."""


@dataclass(frozen=True, slots=True)
class MeasuredClips:
    """The clips that could be measured, in the data set's order, and their arrays.

    `skipped` gives the cause for each other file.
    """

    clips: list[Clip]
    arrays: list[Arrays]
    skipped: dict[Path, str]


def extract(
    clips: Sequence[Clip], measure: Measure, version: str, cache: Path | None = None, jobs: int | None = None
) -> MeasuredClips:
    """Measures the clips, with progress. `version` names all that `measure` depends on besides the file."""
    cache = cache or cache_dir() / "features"
    entries: dict[Path, Path] = {}
    skipped: dict[Path, str] = {}
    for clip in clips:
        try:
            entries[clip.path] = cache / _entry_name(clip.path, version)
        except OSError as error:
            skipped[clip.path] = str(error.strerror).lower()
    found = {path: arrays for path, entry in entries.items() if (arrays := _load(entry)) is not None}
    todo = [path for path in entries if path not in found]
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    if todo:
        console.print(f"Reading {len(todo)} clips; {len(found)} more are in {cache}")
        results = _run(measure, todo, jobs)
        # No refresh thread: the pool forks.
        shown = track(results, "Measuring", len(todo), auto_refresh=False, console=console, transient=True)
        for path, result in shown:
            if isinstance(result, str):
                skipped[path] = result
            else:
                _store(entries[path], result)
                found[path] = result
    for path, cause in skipped.items():
        console.print(f"Skipped {path}: {cause}")
    kept = [clip for clip in clips if clip.path in found]
    if not kept:
        raise DataError("none of the clips could be read")
    return MeasuredClips(kept, [found[clip.path] for clip in kept], skipped)


def _entry_name(path: Path, version: str) -> str:
    stat = path.stat()
    key = repr((str(path.resolve()), stat.st_size, stat.st_mtime_ns, version))
    return f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npz"


def _load(entry: Path) -> Arrays | None:
    try:
        with entry.open("rb") as file:
            return dict(np.load(file, allow_pickle=False))
    except OSError, ValueError, EOFError, zipfile.BadZipFile:
        return None


def _store(entry: Path, arrays: Arrays) -> None:
    packed = io.BytesIO()
    np.savez(packed, allow_pickle=False, **arrays)
    store(entry, packed.getvalue())


def _run(measure: Measure, paths: list[Path], jobs: int | None) -> Iterator[tuple[Path, Arrays | str]]:
    def attempt(path: Path) -> Iterator[Arrays | FilterdError]:
        try:
            yield measure(path)
        except FilterdError as error:
            yield error

    died: Arrays | FilterdError = DataError(
        "a worker died, perhaps short of memory: run again, with fewer --jobs"
    )
    for number, result in in_parallel(attempt, paths, jobs, died):
        if isinstance(result, FilterdError) and not isinstance(result, SourceError):
            raise result
        yield paths[number], str(result) if isinstance(result, SourceError) else result
