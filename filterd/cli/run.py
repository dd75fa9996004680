"""`filterd run`: the daemon."""

from pathlib import Path
from typing import Annotated

import typer

ConfigFile = Annotated[
    Path | None,
    typer.Option("--config", "-c", help="The configuration file.", show_default="config.yaml, if it is here"),
]


def chosen_file(given: Path | None) -> Path | None:
    usual = Path("config.yaml")
    return given or (usual if usual.exists() else None)


def run(config: ConfigFile = None) -> None:
    """Watch the configured streams and publish their verdicts."""
    import asyncio

    from filterd.config import load_config
    from filterd.daemon.logs import start_logging
    from filterd.daemon.service import run_until_stopped

    settings = load_config(chosen_file(config))
    start_logging()
    asyncio.run(run_until_stopped(settings))
