"""Grows a genre tree, cross-validates it, and saves it with its card and report."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track

from filterd.classify.model_files import save_model
from filterd.training import genre_report
from filterd.training.dataset import fingerprints
from filterd.training.genre_examples import Examples
from filterd.training.genre_growth import grow
from filterd.training.genre_results import cross_validate


def train_and_save(examples: Examples, out: Path, folds: int, about: str) -> list[str]:
    """Returns the lines that sum it up."""
    console = Console(stderr=True)
    with console.status("Choosing each node's features"):
        grown = grow(examples, np.arange(len(examples.clips)))
    results = track(
        cross_validate(examples, folds), "Cross-validating", folds, console=console, transient=True
    )
    outcomes = [outcome for _, fold in results for outcome in fold]
    method = f"Cross-validated by source in {folds} folds, each of which chose its own features."
    model = replace(grown.model, trained_on=fingerprints(examples.clips))
    save_model(out, model.to_files(), genre_report.card(examples, grown, outcomes, method, about))
    genre_report.report(examples, outcomes, method).write(out / "report.html")
    return list(filter(None, [genre_report.too_thin(grown), method, genre_report.headline(outcomes)]))
