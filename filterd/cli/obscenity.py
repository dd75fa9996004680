"""`filterd train obscenity` and `filterd eval obscenity`: the episode model."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from filterd.cli.evaluate import Model, ReportFile, evaluate
from filterd.cli.train import Cache, Data, Jobs, LabelColumn, ModelsDir, Out, train
from filterd.core.errors import FilterdError

Block = Annotated[
    list[str] | None,
    typer.Option(help="A label to block; repeat for more. Default: the one that is not `normal` or `no`."),
]


@train.command("obscenity")
def train_obscenity(
    data: Data,
    out: Out,
    category: Annotated[
        str | None,
        typer.Option(
            help="What policies list to block on it. Default: explicit, or revealing if the labels say so."
        ),
    ] = None,
    block: Block = None,
    label_column: LabelColumn = None,
    false_rate: Annotated[
        float, typer.Option(min=0, max=0.5, help="The share of harmless episodes that may be blocked.")
    ] = 0.01,
    kernel: Annotated[
        Literal["linear", "rbf", "quadratic", "polynomial"], typer.Option(help="The fuzzy SVM's.")
    ] = "rbf",
    embedding: Annotated[bool, typer.Option(help="Judge by appearance too, not by skin alone.")] = True,
    folds: Annotated[int, typer.Option(min=3, max=20, help="For the report's cross-validation.")] = 5,
    about: Annotated[str, typer.Option(help="Where the data came from, and its terms, for the card.")] = "",
    models_dir: ModelsDir = None,
    cache: Cache = None,
    jobs: Jobs = None,
) -> None:
    """Train an episode model, and cross-validate it by source."""
    from rich.console import Console
    from rich.progress import track

    from filterd.classify.episode_model import KIND, NORMAL, UNRECOGNISED
    from filterd.classify.model_files import check_destination, save_model
    from filterd.core.events import UNJUDGED
    from filterd.training.dataset import fingerprints
    from filterd.training.episode_fit import TrainingOptions, check_sources, fit_model, fold_models
    from filterd.training.episode_report import Evaluation, card
    from filterd.training.episode_set import read_episodes, read_labelled

    if category in (NORMAL, UNRECOGNISED, UNJUDGED) or not re.fullmatch("[a-z][a-z0-9_-]*", category or "a"):
        raise FilterdError(f"{category!r} cannot name a category: use another lower-case word")
    labelled = read_labelled(data, label_column, block or ())
    check_sources(labelled.clips, labelled.to_block)
    check_destination(out, KIND)
    episodes = read_episodes(labelled, embedding, models_dir, cache, jobs)
    check_sources(episodes.clips, episodes.to_block)
    recipe = TrainingOptions(out.resolve().name, category or labelled.category, kernel, false_rate)
    models = fold_models(episodes, recipe, folds)
    evaluation = Evaluation.of(
        episodes, track(models, "Cross-validating", folds, console=Console(stderr=True), transient=True)
    )
    model = replace(fit_model(episodes, recipe), trained_on=fingerprints(episodes.clips))
    method = f"Cross-validated by source in {folds} folds, each of which chose its own threshold."
    save_model(out, model.to_files(), card(model, evaluation, method, about))
    evaluation.report(f"Episode model {model.name}", method).write(out / "report.html")
    _show(method, evaluation.summary())
    print(f"Wrote a model for the category {model.category} to {out}. Set models.episode to use it.")


@evaluate.command("obscenity")
def evaluate_obscenity(
    data: Data,
    model: Model = None,
    report: ReportFile = Path("report.html"),
    block: Block = None,
    label_column: LabelColumn = None,
    models_dir: ModelsDir = None,
    cache: Cache = None,
    jobs: Jobs = None,
) -> None:
    """Measure an episode model on video that it was not trained on."""
    import numpy as np

    from filterd.classify.episode_model import load_episode_model
    from filterd.training.dataset import training_overlap_warning
    from filterd.training.episode_report import Evaluation
    from filterd.training.episode_set import read_episodes, read_labelled

    judge = load_episode_model(model)
    labelled = read_labelled(data, label_column, block or ())
    episodes = read_episodes(labelled, judge.needs_embedding, models_dir, cache, jobs)
    evaluation = Evaluation.of(episodes, [(np.ones(len(episodes.clip), bool), judge)])
    method = f"The model {judge.name} for {judge.category}, on {len(episodes.clips)} clips."
    method += training_overlap_warning(episodes.clips, judge.trained_on)
    _show(method, evaluation.summary())
    evaluation.report(f"Episode model {judge.name}", method).write(report)
    print(f"Wrote {report}")


def _show(method: str, rows: Sequence[Sequence[str]]) -> None:
    print(method)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())
