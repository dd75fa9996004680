"""`filterd train obscenity` and `filterd eval obscenity`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from filterd.cli.evaluate import Model, ReportFile, evaluate
from filterd.cli.options import ConfigOption
from filterd.cli.train import Cache, Data, Jobs, LabelColumn, ModelsDir, Out, train
from filterd.core.errors import FilterdError

if TYPE_CHECKING:
    from filterd.config import Config
    from filterd.training.policy_report import PolicyTrial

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
    config: ConfigOption = None,
    policy: Annotated[
        str | None, typer.Option(help="The policy to measure. Default: `default`, or `strict` for revealing.")
    ] = None,
    block: Block = None,
    label_column: LabelColumn = None,
    models_dir: ModelsDir = None,
    cache: Cache = None,
    jobs: Jobs = None,
) -> None:
    """Measure a policy, with the person check and without, and the episode model alone."""
    import numpy as np

    from filterd.classify.episode_model import load_episode_model
    from filterd.config import load_config
    from filterd.inference.detector import REVEALING
    from filterd.training.dataset import training_overlap_warning
    from filterd.training.episode_report import Evaluation
    from filterd.training.episode_set import read_episodes, read_labelled
    from filterd.training.policy_report import PolicyEvaluation

    settings = load_config(config)
    given = {key: path for key, path in {"episode": model, "dir": models_dir}.items() if path}
    settings = settings.model_copy(update={"models": settings.models.model_copy(update=given)})
    judge = load_episode_model(settings.models.episode)
    labelled = read_labelled(data, label_column, block or ())
    trial, has_check = _trial(settings, policy or ("strict" if labelled.category == REVEALING else "default"))
    episodes = read_episodes(labelled, judge.needs_embedding, settings.models.dir, cache, jobs)
    evaluation = Evaluation.of(episodes, [(np.ones(len(episodes.clip), bool), judge)])
    method = f"The model {judge.name} for {judge.category}, on {len(episodes.clips)} clips."
    method += training_overlap_warning(episodes.clips, judge.trained_on)
    _show(method, evaluation.summary())
    whole = PolicyEvaluation.of(trial, has_check, episodes.clips, episodes.to_block, jobs)
    _show(f"\nThe whole policy {trial.policy}, detectors included.", whole.summary())
    whole.add_to(evaluation.report(f"Episode model {judge.name}", method)).write(report)
    print(f"Wrote {report}")


def _trial(settings: Config, policy: str) -> tuple[PolicyTrial, bool]:
    """Returns the policy with the person check and without, and whether the check can have a part."""
    from filterd.cli.downloads import fetch_classifiers, prepare_siglip
    from filterd.engine import Engine
    from filterd.training.policy_report import PolicyTrial

    fetch_classifiers(settings)
    detectors = (settings.detector.model_copy(update={"person_check": on}) for on in (True, False))
    checked, unchecked = (Engine(settings.model_copy(update={"detector": each})) for each in detectors)
    wanted = checked.models.checks_flags_of(checked.policy(policy))
    warnings = prepare_siglip(checked.models, checked.policy(policy), settings.models.dir, scenes=False)
    for warning in warnings:
        typer.echo(f"filterd: {warning}", err=True)
    has_check = wanted and not warnings
    return PolicyTrial(policy, checked if has_check else unchecked, unchecked), has_check


def _show(method: str, rows: Sequence[Sequence[str]]) -> None:
    print(method)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())
