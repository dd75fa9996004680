"""`filterd eval`. Each kind of model adds its command."""

from pathlib import Path
from typing import Annotated

import typer

evaluate = typer.Typer(help="Measure a model on labelled video.", no_args_is_help=True)

Model = Annotated[Path | None, typer.Option(help="The model's folder. Default: the shipped model.")]
ReportFile = Annotated[Path, typer.Option("--report", help="The HTML report to write.")]
