"""Fetches the large models for a command, and shows how that goes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich import progress as bars
from rich.console import Console

from filterd.core.errors import ModelError
from filterd.engine.person_checks import without_check
from filterd.engine.settings import EngineSettings
from filterd.inference import hub
from filterd.inference.classifier_files import hub_files
from filterd.inference.download import Progress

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


def prepare_person_check(models_dir: Path | None) -> list[str]:
    """Fetches SigLIP and builds its graph, unless that is done. Returns a warning if it cannot be."""
    try:
        with showing_progress("the person check's model") as progress:
            hub.siglip_graph(models_dir, progress)
    except ModelError as error:
        return [without_check(str(error))]
    return []
