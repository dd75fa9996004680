"""`filterd train`, and the arguments shared with `filterd eval`. Each kind of model adds its command."""

from pathlib import Path
from typing import Annotated

import typer

train = typer.Typer(help="Train a model on your own labelled video.", no_args_is_help=True)

Data = Annotated[Path, typer.Argument(help="A folder for each label, or a CSV manifest.", metavar="DATA")]
Out = Annotated[Path, typer.Option(help="The folder to write the model, its card and its report to.")]
LabelColumn = Annotated[str | None, typer.Option(help="The manifest's column that holds the labels.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Clips to read at once. Default: one per core.")]
Cache = Annotated[
    Path | None,
    typer.Option(help="Where features are kept between runs. Default: ~/.cache/filterd/features."),
]
ModelsDir = Annotated[Path | None, typer.Option(help="Stands in for the model hub, as `models.dir` does.")]
