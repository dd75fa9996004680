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
    from filterd.config import load_config
    from filterd.inference import hub, mobilenet

    wanted = [(mobilenet.REPO, mobilenet.FILENAME, mobilenet.SHA256)]
    classifiers = load_config(config).detector.classifiers if config else ()
    wanted += [(each.hub, each.file, each.sha256) for each in classifiers if each.hub and each.sha256]
    for repo, filename, sha256 in wanted:
        path = hub.fetch(repo, filename, sha256, None)
        if folder is not None:
            content, path = path.read_bytes(), folder / repo / filename
            hub.store(path, content)
        print(path)
