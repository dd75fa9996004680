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
JobsOption = Annotated[
    int | None, typer.Option(min=1, help="Cores to use, and inputs at once.", show_default="all cores")
]


def load_policy(
    config: Config, policy: str, scenes_per_s: float | None = None, mutes: bool = True
) -> Callable[[], Analyzer]:
    """Loads the models, warns of missing ones, and returns a function that makes analyzers for the policy."""
    from filterd.analysis.pardons import Pardons
    from filterd.analysis.scenes import REPORTED_PER_S
    from filterd.cli.downloads import fetch_classifiers, prepare_siglip, prepare_speech
    from filterd.engine import Engine
    from filterd.review.pardon_store import PardonError, PardonStore

    fetch_classifiers(config)
    engine = Engine(config)
    warnings, compiled = engine.check([policy]), engine.policy(policy)
    scenes = config.models.scenes and (scenes_per_s != 0 or compiled.rules.need_genres)
    for warning in [*warnings, *prepare_siglip(engine.models, compiled, config.models.dir, scenes)]:
        typer.echo(f"filterd: {warning}", err=True)
    if mutes and compiled.speech:
        prepare_speech(config.models)
    try:
        pardons = Pardons(pardon for pardon, _ in PardonStore(config.state_dir).load())
    except PardonError as error:
        pardons = Pardons()
        typer.echo(f"filterd: {error}; no pardon holds", err=True)
    scenes_per_s = REPORTED_PER_S if scenes_per_s is None else scenes_per_s
    return partial(engine.analyzer, policy, scenes_per_s=scenes_per_s, pardons=pardons, mutes=mutes)
