"""A genre model's card, and the report on how it did."""

from collections.abc import Sequence
from statistics import fmean

from filterd.classify.genre_tree import OTHER
from filterd.features.genre.stretch import EMBEDDING, NETWORKS, SCENE
from filterd.training.genre_examples import Examples
from filterd.training.genre_growth import FEWEST_SOURCES, GrownTree
from filterd.training.genre_results import ClipResult, calibration, recalls
from filterd.training.report import HtmlReport

_BY_GENRE = ("Genre", "Clips", "Clips named right", "Its time named right", "Others' time given its name")
_NEEDS = {"": "no network", EMBEDDING: "MobileNetV3", SCENE: "MobileNetV3 and SigLIP 2"}


def headline(results: Sequence[ClipResult]) -> str:
    scores = recalls(results)
    line = f"Balanced accuracy: {fmean(scores.values()):.1%} over {len(scores)} genres"
    if OTHER in scores and len(scores) > 2:
        named = recalls(results, with_other=False)
        line += f", and {fmean(named.values()):.1%} over {len(named)} when `other` is left out"
    return line + "."


def by_genre(results: Sequence[ClipResult]) -> list[Sequence[str]]:
    """Returns a table by genre, with its header. Time goes by each shot's own genre, as rules do."""
    rows: list[Sequence[str]] = [_BY_GENRE]
    for genre, recall in recalls(results).items():
        own = [result.share_of_shots(genre) for result in results if result.truth == genre]
        rest = [result.share_of_shots(genre) for result in results if result.truth != genre]
        rows.append((genre, str(len(own)), f"{recall:.1%}", f"{fmean(own):.1%}", f"{fmean(rest or [0]):.1%}"))
    return rows


def report(examples: Examples, results: Sequence[ClipResult], method: str) -> HtmlReport:
    header, *rows = by_genre(results)
    stated, right = zip(*calibration(results), strict=True)
    wrong = [result for result in results if result.answer != result.truth]
    return (
        HtmlReport("Genre model")
        .text(f"{method} {headline(results)}")
        .table("By genre", header, rows)
        .confusion("Clips", [result.truth for result in results], [result.answer for result in results])
        .curves(
            "Calibration", "confidence", "share right", {"model": (stated, right), "ideal": ((0, 1), (0, 1))}
        )
        .table(
            "Clips named wrong",
            ("File", "Label", "Answer"),
            sorted((str(examples.clips[result.clip].path), result.truth, result.answer) for result in wrong),
        )
        .table("Skipped files", ("File", "Cause"), examples.skipped.items())
    )


def too_thin(grown: GrownTree) -> str:
    labels = ", ".join(f"{'/'.join(path)} ({count})" for path, count in grown.thin.items())
    return labels and (
        f"With under {FEWEST_SOURCES} sources, these stop at their parent or count as `other`: {labels}."
    )


def card(examples: Examples, grown: GrownTree, results: Sequence[ClipResult], method: str, about: str) -> str:
    nodes: list[Sequence[str]] = [("Node", "Children", "Features (classifier)", "Accuracy when chosen")]
    for path, node in grown.model.root.walk():
        if trial := grown.trials.get(path):
            children = ", ".join(child.name for child in node.children)
            nodes.append(
                ("/".join(path) or "(root)", children, str(trial.candidate), f"{trial.accuracy:.1%}")
            )
    sources = len(set(examples.groups))
    paragraphs = [
        "# Genre model",
        f"Made by `filterd train genre` from {len(examples.clips)} clips of {sources} sources. "
        f"It needs {_NEEDS[max(grown.model.networks, key=NETWORKS.index, default='')]}.",
        about.strip(),
        "## Tree",
        _table(nodes),
        "A node's accuracy is that of the best of several candidates, on stretches of held-out sources, "
        "so it runs a little high.",
        too_thin(grown),
        "## Measured",
        f"{method} {headline(results)} The figures hold for video like this data.",
        _table(by_genre(results)),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _table(rows: Sequence[Sequence[str]]) -> str:
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)
