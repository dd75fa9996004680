"""Fetches the large models for a command, and shows how that goes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer
from rich import progress as bars
from rich.console import Console

from filterd.core.errors import ModelError
from filterd.engine.models import Models
from filterd.engine.settings import EngineSettings, ModelsSettings
from filterd.inference import hub
from filterd.inference.classifier_files import hub_files
from filterd.inference.download import Progress
from filterd.inference.own_siglip import OwnSigLip
from filterd.inference.own_whisper import prepare_whisper
from filterd.inference.warnings import without_siglip
from filterd.policy.policy import Policy

_QUIET_BYTES = 20_000_000


@contextmanager
def showing_progress(name: str) -> Iterator[Progress]:
    """Yields a function that announces a large download, and on a terminal draws its bar."""
    console = Console(stderr=True, highlight=False, soft_wrap=True)
    columns = bars.BarColumn(), bars.DownloadColumn(), bars.TimeRemainingColumn()
    bar = bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal)

    def progress(done: int, total: int) -> None:
        if total > _QUIET_BYTES:
            if not bar.task_ids:
                console.print(f"filterd: fetching {name} ({total / 1e6:.0f} MB), once")
                bar.add_task(name, total=total)
                bar.start()
            bar.update(bar.task_ids[0], completed=done)

    try:
        yield progress
    finally:
        if bar.task_ids:
            bar.stop()


def fetch_classifiers(settings: EngineSettings) -> None:
    for file in (file for each in settings.detector.classifiers for file in hub_files(each)):
        if not file.path_in(settings.models.dir).is_file():
            with showing_progress(file.repo) as progress:
                hub.fetch(file, settings.models.dir, progress)


def prepare_siglip(models: Models, policy: Policy, models_dir: Path | None, scenes: bool) -> list[str]:
    """Fetches and builds what a policy, and genre's `scenes`, ask of SigLIP, unless that is done.

    A failure raises ModelError if the policy has topics, and is otherwise returned as a warning.
    """
    try:
        if policy.topics or scenes or models.checks_flags_of(policy):
            _prepare_vision_tower(models_dir)
        # Loaded now, it is shared by the processes that are forked for the inputs.
        if (policy.topics or scenes) and (problem := models.own_siglip.problem()):
            raise ModelError(problem)
    except ModelError as error:
        if policy.topics:
            raise
        return [without_siglip(str(error))]
    if any(map(models.topics.needs_text_tower, policy.topics)):
        prepare_text_tower(models_dir)
    text_tower = OwnSigLip(models_dir)
    for topic in policy.topics:
        models.topics.matcher_for(topic, text_tower)
    return []


def has_siglip(models_dir: Path | None) -> bool:
    """Fetches SigLIP for the genre tree. If it cannot be had, this says so and returns false."""
    try:
        _prepare_vision_tower(models_dir)
    except ModelError as error:
        typer.echo(f"filterd: going on without SigLIP: {error}", err=True)
        return False
    return True


def _prepare_vision_tower(models_dir: Path | None) -> None:
    with showing_progress("SigLIP's model for pictures") as progress:
        hub.siglip_graph(models_dir, progress)


def prepare_text_tower(models_dir: Path | None) -> None:
    with showing_progress("SigLIP's model for words") as progress:
        hub.siglip_text_files(models_dir, progress)


def prepare_speech(settings: ModelsSettings) -> None:
    with showing_progress("Whisper's model for speech") as progress:
        prepare_whisper(settings.speech, settings.dir, progress)
