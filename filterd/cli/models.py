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
) -> None:
    """Download the models now, instead of on first use."""
    from filterd import hub
    from filterd.features import mobilenet

    path = hub.fetch(mobilenet.REPO, mobilenet.FILENAME, mobilenet.SHA256, None)
    if folder is not None:
        content, path = path.read_bytes(), folder / mobilenet.REPO / mobilenet.FILENAME
        hub.store(path, content)
    print(path)
