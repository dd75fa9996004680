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
        Path | None, typer.Option("--config", "-c", help="Fetch what this configuration needs.")
    ] = None,
    words: Annotated[
        bool, typer.Option("--words", help="Also fetch what your own topics and the search by words need.")
    ] = False,
    speech: Annotated[
        bool, typer.Option("--speech", help="Also fetch what a policy that mutes needs.")
    ] = False,
) -> None:
    """Download the models now, instead of on first use."""
    from filterd.cli.downloads import showing_progress
    from filterd.config import load_config
    from filterd.inference import hub
    from filterd.inference.classifier_files import hub_files
    from filterd.inference.own_whisper import whisper_files

    settings = load_config(config)
    wanted = [hub.MOBILENET, *([hub.SIGLIP] if settings.wants_siglip else [])]
    wanted += [hub.SIGLIP_TEXT, hub.SIGLIP_TOKENIZER] if words or settings.topics else []
    wanted += whisper_files(settings.models.speech) if speech or settings.wanted_models.whisper else ()
    for file in [*wanted, *(file for each in settings.detector.classifiers for file in hub_files(each))]:
        with showing_progress(file.repo) as progress:
            path = hub.fetch(file, None, progress)
        if folder is not None:
            hub.store(file.path_in(folder), path.read_bytes())
        print(file.path_in(folder))
