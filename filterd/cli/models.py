"""`filterd models`: other people's models that filterd uses."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="Manage the models that come from the model hub.", no_args_is_help=True)


@app.command()
def fetch(
    folder: Annotated[
        Path | None,
        typer.Argument(help="Also copy them here, for `models.dir` on a machine that is offline."),
    ] = None,
    config: Annotated[
        Path | None, typer.Option("--config", "-c", help="Also fetch the classifiers that this file names.")
    ] = None,
) -> None:
    """Download the models now, instead of on first use."""
    from filterd.cli.downloads import showing_progress
    from filterd.config import load_config
    from filterd.engine.settings import DetectorSettings
    from filterd.inference import hub
    from filterd.inference.classifier_files import hub_files

    detector = load_config(config).detector if config else DetectorSettings()
    wanted = [hub.MOBILENET, *([hub.SIGLIP] if detector.person_check else [])]
    for file in [*wanted, *(file for each in detector.classifiers for file in hub_files(each))]:
        with showing_progress(file.repo) as progress:
            path = hub.fetch(file, None, progress)
        if folder is not None:
            hub.store(file.path_in(folder), path.read_bytes())
        print(file.path_in(folder))
