"""`filterd train genre` and `filterd eval genre`."""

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
    scenes: Annotated[bool, typer.Option(help="Let them choose SigLIP's too, which is dearer.")] = True,
    folds: Annotated[int, typer.Option(min=3, max=20, help="For the report's cross-validation.")] = 5,
    about: Annotated[str, typer.Option(help="Where the data came from, and its terms, for the card.")] = "",
    models_dir: ModelsDir = None,
    cache: Cache = None,
    jobs: Jobs = None,
) -> None:
    """Grow a genre tree from nested folders or a manifest, and cross-validate it by source."""
    from filterd.classify.genre_tree import KIND
    from filterd.classify.model_files import check_destination
    from filterd.cli.downloads import has_siglip
    from filterd.features.genre.stretch import EMBEDDING, SCENE
    from filterd.training.genre_examples import read_clips, read_examples
    from filterd.training.genre_growth import check_sources
    from filterd.training.genre_training import train_and_save

    clips = read_clips(data, label_column)
    check_sources(clips)
    check_destination(out, KIND)
    networks = [EMBEDDING] * embedding + [SCENE] * (embedding and scenes and has_siglip(models_dir))
    examples = read_examples(clips, networks, models_dir, cache, jobs)
    print(*train_and_save(examples, out, folds, about), sep="\n")
    print(f"Wrote the model, its card and report.html to {out}. Set models.genre to use it.")


@evaluate.command("genre")
def evaluate_genre(
    data: Data,
    model: Model = None,
    report: ReportFile = Path("report.html"),
    label_column: LabelColumn = None,
    embedding: Annotated[
        bool, typer.Option(help="Off, it measures the shipped model that needs no network.")
    ] = True,
    scenes: Annotated[bool, typer.Option(help="Off, it measures the one that does without SigLIP.")] = True,
    models_dir: ModelsDir = None,
    cache: Cache = None,
    jobs: Jobs = None,
) -> None:
    """Measure a genre model on video that it was not trained on."""
    from filterd.classify.genre_tree import load_genre_models
    from filterd.cli.downloads import has_siglip
    from filterd.training import genre_report
    from filterd.training.dataset import training_overlap_warning
    from filterd.training.genre_examples import read_clips, read_examples
    from filterd.training.genre_results import play

    with_scenes = not model and embedding and scenes and has_siglip(models_dir)
    tree = load_genre_models(model, embedding, with_scenes)[0]
    clips = read_clips(data, label_column)
    examples = read_examples(clips, tree.networks, models_dir, cache, jobs, copies=0)
    outcomes = [play(tree, examples, clip) for clip in range(len(examples.clips))]
    method = f"The model {model or 'that ships with filterd'}, on {len(outcomes)} clips."
    method += training_overlap_warning(examples.clips, tree.trained_on)
    if unknown := sorted({clip.labels[-1] for clip in clips} - tree.genres):
        method += f" It does not know {', '.join(unknown)}: those count as their parent, or as `other`."
    genre_report.report(examples, outcomes, method).write(report)
    print(method, genre_report.headline(outcomes), f"Wrote {report}", sep="\n")
