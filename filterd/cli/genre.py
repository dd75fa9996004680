"""`filterd train genre` and `filterd eval genre`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from filterd.cli.evaluate import Model, ReportFile, evaluate
from filterd.cli.train import Cache, Data, Jobs, LabelColumn, ModelsDir, Out, train


@train.command("genre")
def train_genre(
    data: Data,
    out: Out,
    label_column: LabelColumn = None,
    embedding: Annotated[bool, typer.Option(help="Let nodes choose the MobileNetV3 embedding.")] = True,
    folds: Annotated[int, typer.Option(min=3, max=20, help="For the report's cross-validation.")] = 5,
    about: Annotated[str, typer.Option(help="Where the data came from, and its terms, for the card.")] = "",
    models_dir: ModelsDir = None,
    cache: Cache = None,
    jobs: Jobs = None,
) -> None:
    """Grow a genre tree from nested folders or a manifest, and cross-validate it by source."""
    import numpy as np
    from rich.console import Console
    from rich.progress import track

    from filterd.classify.genre_tree import KIND
    from filterd.classify.model_files import check_destination, save_model
    from filterd.training import genre_report
    from filterd.training.dataset import fingerprints
    from filterd.training.genre_examples import read_clips, read_examples
    from filterd.training.genre_growth import check_sources, grow
    from filterd.training.genre_results import cross_validate

    clips = read_clips(data, label_column)
    check_sources(clips)
    check_destination(out, KIND)
    examples = read_examples(clips, embedding, models_dir, cache, jobs)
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
    print(*filter(None, [genre_report.too_thin(grown), method, genre_report.headline(outcomes)]), sep="\n")
    print(f"Wrote the model, its card and report.html to {out}. Set models.genre to use it.")


@evaluate.command("genre")
def evaluate_genre(
    data: Data,
    model: Model = None,
    report: ReportFile = Path("report.html"),
    label_column: LabelColumn = None,
    embedding: Annotated[bool, typer.Option(help="Which of the two shipped models to measure.")] = True,
    models_dir: ModelsDir = None,
    cache: Cache = None,
    jobs: Jobs = None,
) -> None:
    """Measure a genre model on video that it was not trained on."""
    from filterd.classify.genre_tree import load_genre_model
    from filterd.training import genre_report
    from filterd.training.dataset import training_overlap_warning
    from filterd.training.genre_examples import read_clips, read_examples
    from filterd.training.genre_results import play

    tree = load_genre_model(model, embedding)
    clips = read_clips(data, label_column)
    examples = read_examples(clips, tree.needs_embedding, models_dir, cache, jobs, copies=0)
    outcomes = [play(tree, examples, clip) for clip in range(len(examples.clips))]
    method = f"The model {model or 'that ships with filterd'}, on {len(outcomes)} clips."
    method += training_overlap_warning(examples.clips, tree.trained_on)
    if unknown := sorted({clip.labels[-1] for clip in clips} - tree.genres):
        method += f" It does not know {', '.join(unknown)}: those count as their parent, or as `other`."
    genre_report.report(examples, outcomes, method).write(report)
    print(method, genre_report.headline(outcomes), f"Wrote {report}", sep="\n")
