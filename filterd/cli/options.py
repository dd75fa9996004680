"""What the commands that judge recordings share: their options, and the loading of the models."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from filterd.config import Config
    from filterd.engine.analyzer import Analyzer

ConfigOption = Annotated[Path | None, typer.Option("--config", "-c", help="The configuration file.")]
JobsOption = Annotated[int | None, typer.Option(min=1, help="Inputs at once.", show_default="one a core")]


def load_policy(config: Config, policy: str) -> Callable[[], Analyzer]:
    """Loads the models, warns of missing ones, and returns a function that makes analyzers for the policy."""
    from filterd.cli.downloads import fetch_classifiers, prepare_person_check
    from filterd.engine import Engine

    fetch_classifiers(config)
    engine = Engine(config)
    warnings = engine.check([policy])
    if engine.models.checks_flags_of(engine.policy(policy)):
        warnings = [*warnings, *prepare_person_check(config.models.dir)]
    for warning in warnings:
        typer.echo(f"filterd: {warning}", err=True)
    return partial(engine.analyzer, policy)
