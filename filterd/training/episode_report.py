"""How well episodes were judged, as text, as an HTML report and as a model's card."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from filterd.classify.episode_model import NORMAL, UNRECOGNISED, EpisodeModel
from filterd.classify.svm import Floats
from filterd.training.episode_data import COPIES
from filterd.training.episode_set import EpisodeSet, Flags
from filterd.training.report import HtmlReport

_HEADER = (
    "Copy",
    "Clips to block, blocked",
    "Harmless clips blocked",
    "False blocks per hour",
    "Unrecognised",
)
_CURVE_POINTS = 60
_CURVE_UP_TO = 0.2  # of the harmless episodes


@dataclass(frozen=True)
class Evaluation:
    """A model's score and result for each row of `episodes`."""

    episodes: EpisodeSet
    category: str
    scores: Floats
    results: NDArray[Any]

    @classmethod
    def of(cls, episodes: EpisodeSet, models: Iterable[tuple[Flags, EpisodeModel]]) -> Self:
        """Evaluates models, each on the rows that come with it."""
        scores, results = np.zeros(len(episodes.clip)), np.empty(len(episodes.clip), object)
        for rows, model in models:
            scores[rows] = model.scores(episodes.skin[rows], episodes.appearance[rows])
            results[rows] = [model.result(score, model.bands) for score in scores[rows]]
        return cls(episodes, model.category, scores, results)

    def blocked_clips(self, copy: int) -> Flags:
        return self.episodes.any_by_clip((self.results == self.category) & (self.episodes.copy == copy))

    def summary(self) -> list[tuple[str, ...]]:
        """Returns a header, and a row for each copy."""
        rows: list[tuple[str, ...]] = [_HEADER]
        for copy, name in enumerate(COPIES):
            blocked, to_block = self.blocked_clips(copy), self.episodes.to_block
            per_hour = self._false_per_hour(copy, self.results == self.category)
            unrecognised = np.mean(self.results[self.episodes.copy == copy] == UNRECOGNISED)
            counts = share(blocked[to_block]), share(blocked[~to_block])
            rows.append((name, *counts, f"{per_hour:.1f}", f"{unrecognised:.1%} of episodes"))
        return rows

    def report(self, title: str, method: str) -> HtmlReport:
        episodes, original = self.episodes, self.episodes.copy == 0
        truth = np.where(episodes.positive, self.category, NORMAL)
        header, *rows = self.summary()
        report = HtmlReport(title).text(method).text("A clip counts as blocked if any of its episodes is.")
        report.table("The episode model alone, without the detector", header, rows)
        report.confusion("Episodes", truth[original].tolist(), self.results[original].tolist())
        if 0 < episodes.to_block.sum() < len(episodes.clips):
            curves = {name: self._curve(copy) for copy, name in enumerate(COPIES)}
            curves["at the threshold"] = self._points(0, [self.results == self.category])
            report.curves("Trade-off", "false blocks per hour", "% of the clips to block", curves)
        report.table("Clips judged wrongly", ("File", "Label", "Highest score", "At (s)"), self._mistakes())
        return report.table("Files skipped", ("File", "Cause"), episodes.skipped.items())

    def _false_per_hour(self, copy: int, blocked: Flags) -> float:
        """Returns the false blocks per hour of harmless video. Episodes that touch make one block."""
        harmless = (self.episodes.copy == copy) & ~self.episodes.positive
        seconds = np.zeros(len(self.episodes.clips))
        np.maximum.at(seconds, self.episodes.clip[harmless], self.episodes.span[harmless, 1])
        clip, span = self.episodes.clip[harmless & blocked], self.episodes.span[harmless & blocked]
        continued = (clip[1:] == clip[:-1]) & (span[1:, 0] <= span[:-1, 1])
        return float(3600 * (len(clip) - continued.sum()) / max(seconds.sum(), 1e-9))

    def _curve(self, copy: int) -> tuple[list[float], list[float]]:
        harmless = self.scores[(self.episodes.copy == copy) & ~self.episodes.positive]
        thresholds = np.quantile(harmless, 1 - _CURVE_UP_TO * np.linspace(0, 1, _CURVE_POINTS) ** 2)
        return self._points(copy, [self.scores > threshold for threshold in thresholds])

    def _points(self, copy: int, choices: list[Flags]) -> tuple[list[float], list[float]]:
        episodes = self.episodes
        found = [episodes.any_by_clip(rows & (episodes.copy == copy))[episodes.to_block] for rows in choices]
        return [self._false_per_hour(copy, rows) for rows in choices], [100 * clips.mean() for clips in found]

    def _mistakes(self) -> Iterable[tuple[object, ...]]:
        episodes = self.episodes
        for index in np.flatnonzero(self.blocked_clips(0) != episodes.to_block):
            rows = np.flatnonzero((episodes.clip == index) & (episodes.copy == 0))
            top, clip = rows[self.scores[rows].argmax()], episodes.clips[index]
            yield clip.path, clip.labels[0], f"{self.scores[top]:.2f}", f"{episodes.span[top, 0]:.1f}"


def share(flags: Flags) -> str:
    return f"{flags.sum()} of {flags.size} ({flags.mean():.1%})" if flags.size else "none given"


def card(model: EpisodeModel, evaluation: Evaluation, method: str, about: str) -> str:
    episodes = evaluation.episodes
    header, *rows = evaluation.summary()
    table = "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
    members = "skin and appearance" if model.needs_embedding else "skin alone"
    paragraphs = [
        f"# Episode model `{model.name}`",
        f"It speaks for `{model.category}`, from a score of {model.threshold:.3f}, and judges by "
        f"{members}. `filterd train obscenity` made it from {len(episodes.clips)} clips of "
        f"{len(set(episodes.source))} sources, {episodes.to_block.sum()} of them labelled to block.",
        about.strip(),
        "## Measured",
        f"{method} The figures leave the detector out, and hold for video like this data.",
        table,
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"
