"""How a whole policy judges labelled clips, with the person check and without."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Self

import numpy as np
from rich.console import Console
from rich.progress import track

from filterd.core.errors import SourceError
from filterd.core.events import Verdict
from filterd.core.picture import Picture
from filterd.engine import Engine
from filterd.ingest.source import read_pictures
from filterd.processes.pool import in_parallel
from filterd.training.dataset import Clip, DataError
from filterd.training.episode_report import share
from filterd.training.episode_set import Flags
from filterd.training.report import HtmlReport

_HEADER = ("Person check", "Clips to block, blocked", "Harmless clips blocked", "False blocks per hour")


@dataclass(frozen=True, slots=True)
class ClipResult:
    """The number of blocks in one clip, and the number that there would be without the person check."""

    seconds: float
    blocks: int
    unchecked_blocks: int


@dataclass(frozen=True)
class PolicyTrial:
    """A policy under two engines that differ only in the person check."""

    policy: str
    checked: Engine
    unchecked: Engine

    def judge(self, pictures: Callable[[], Iterable[Picture]]) -> ClipResult:
        seconds, blocks, cleared = self._run(self.checked, pictures())
        # A check that has cleared nothing has changed nothing.
        return ClipResult(seconds, blocks, self._run(self.unchecked, pictures())[1] if cleared else blocks)

    def _run(self, engine: Engine, pictures: Iterable[Picture]) -> tuple[float, int, int]:
        analyzer, now = engine.analyzer(self.policy, genres=False), datetime.now(UTC)
        events = [
            *(event for picture in pictures for event in analyzer.feed(picture, now)),
            *analyzer.finish(),
        ]
        # A block is announced again when its score rises, and is still one block.
        verdicts = groupby(event.verdict for event in events if isinstance(event, Verdict))
        blocks = sum(verdict == "block" for verdict, _ in verdicts)
        return analyzer.judge.judged_until, blocks, analyzer.context.person_checks["cleared"]


@dataclass(frozen=True)
class PolicyEvaluation:
    """A policy's result for each clip. `has_check` is false if the person check had no part in it."""

    policy: str
    has_check: bool
    clips: Sequence[Clip]
    to_block: Flags
    results: Sequence[ClipResult]

    @classmethod
    def of(
        cls, trial: PolicyTrial, has_check: bool, clips: Sequence[Clip], to_block: Flags, jobs: int | None
    ) -> Self:
        def judge(path: Path) -> Iterator[ClipResult | str]:
            try:
                yield trial.judge(lambda: read_pictures(path))
            except SourceError as error:
                yield str(error)

        crashed: ClipResult | str = "its process died, perhaps short of memory: run again, with fewer --jobs"
        judged = in_parallel(judge, [clip.path for clip in clips], jobs, crashed)
        results, console = {}, Console(stderr=True)
        for number, result in track(
            judged, "Judging", len(clips), auto_refresh=False, console=console, transient=True
        ):
            if isinstance(result, str):
                raise DataError(f"{clips[number].path}: {result}")
            results[number] = result
        return cls(trial.policy, has_check, clips, to_block, [results[n] for n in range(len(clips))])

    def summary(self) -> list[tuple[str, ...]]:
        """Returns a header, a row with the check if it had a part, and a row without."""
        harmless = ~self.to_block
        hours = max(np.array([each.seconds for each in self.results])[harmless].sum() / 3600, 1e-9)
        counts = {"with": [each.blocks for each in self.results]} if self.has_check else {}
        counts["without"] = [each.unchecked_blocks for each in self.results]
        rows: list[tuple[str, ...]] = [_HEADER]
        for name, blocks in zip(counts, map(np.array, counts.values()), strict=True):
            shares = share(blocks[self.to_block] > 0), share(blocks[harmless] > 0)
            rows.append((name, *shares, f"{blocks[harmless].sum() / hours:.1f}"))
        return rows

    def add_to(self, report: HtmlReport) -> HtmlReport:
        header, *rows = self.summary()
        report.table(f"The whole policy {self.policy}", header, rows)
        changed = (
            (clip.path, clip.labels[0], result.unchecked_blocks, result.blocks)
            for clip, result in zip(self.clips, self.results, strict=True)
            if result.blocks != result.unchecked_blocks
        )
        return report.table(
            "Clips that the person check changed", ("File", "Label", "Blocks without", "With"), changed
        )
