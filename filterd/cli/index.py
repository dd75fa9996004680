"""`filterd index`: adds recordings to the archive, or takes them out."""

from pathlib import Path
from typing import Annotated

import typer


def index(
    inputs: Annotated[list[str], typer.Argument(help="Files, folders or URLs.", metavar="INPUT...")],
    config: Annotated[Path | None, typer.Option("--config", "-c", help="The configuration file.")] = None,
    policy: Annotated[str, typer.Option(help="Shots that this policy blocks are left out.")] = "default",
    forget: Annotated[
        bool, typer.Option("--forget", help="Delete all that is kept of these inputs, or streams.")
    ] = False,
) -> None:
    """Add the allowed shots of recordings to the archive. Exits with 2 if an input failed."""
    import time
    from contextlib import closing

    from filterd.archive.index import add_recording, forget_all
    from filterd.archive.store import Store
    from filterd.config import load_config
    from filterd.engine import Engine
    from filterd.errors import SourceError
    from filterd.ingest.address import Address
    from filterd.scan.inputs import expand

    settings, failed = load_config(config), False
    with closing(Store(settings.state_dir)) as store:
        if forget:
            for given in inputs:
                print(f"forgot {forget_all(store, given)} stream(s) or recording(s)")
            return
        engine = Engine(settings, [policy])
        for warning in engine.warnings:
            typer.echo(f"filterd: {warning}", err=True)
        for address in map(Address.of, expand(inputs)):
            try:
                shots = add_recording(store, address, lambda: engine.analyzer(policy))
                typer.echo(f"{shots:4} shot(s)  {typer.format_filename(address.redacted)}")
            except SourceError as error:
                typer.echo(f"filterd: {typer.format_filename(address.redacted)}: {error}", err=True)
                failed = True
        if store.prune(settings.archive, time.time()):
            typer.echo(
                "filterd: the archive outgrew archive.max_mb, so its oldest part was deleted", err=True
            )
    raise typer.Exit(2 if failed else 0)
