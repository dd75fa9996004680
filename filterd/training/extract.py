"""Measures many clips in parallel, and keeps the results so that a stopped run resumes."""

import hashlib
import io
import multiprocessing
import os
import zipfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track

from filterd.classify.model_files import Arrays
from filterd.core.errors import SourceError
from filterd.inference.hub import cache_dir, store
from filterd.training.dataset import Clip, DataError

Measure = Callable[[Path], Arrays]
"""Must be picklable. It raises `SourceError` for a file that it cannot use."""


@dataclass(frozen=True, slots=True)
class MeasuredClips:
    """`clips` and `arrays` run in step, in the data set's order. `skipped` gives each other file's cause."""

    clips: list[Clip]
    arrays: list[Arrays]
    skipped: dict[Path, str]


def extract(
    clips: Sequence[Clip], measure: Measure, version: str, cache: Path | None = None, jobs: int | None = None
) -> MeasuredClips:
    """`version` names all that `measure` depends on besides the file. Progress goes to standard error."""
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
        results = _run(measure, todo, min(jobs or len(os.sched_getaffinity(0)), len(todo)))
        for path, result in track(results, "Measuring", len(todo), console=console, transient=True):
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
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None


def _store(entry: Path, arrays: Arrays) -> None:
    packed = io.BytesIO()
    np.savez(packed, allow_pickle=False, **arrays)
    store(entry, packed.getvalue())


def _run(measure: Measure, paths: list[Path], jobs: int) -> Iterator[tuple[Path, Arrays | str]]:
    if jobs == 1:
        yield from ((path, _attempt(measure, path)) for path in paths)
        return
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"))
    try:
        futures = {pool.submit(_attempt, measure, path): path for path in paths}
        for future in as_completed(futures):
            yield futures[future], future.result()
    except BrokenProcessPool:
        raise DataError("a worker died, perhaps short of memory: run again, with fewer --jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _attempt(measure: Measure, path: Path) -> Arrays | str:
    try:
        return measure(path)
    except SourceError as error:
        return str(error)
