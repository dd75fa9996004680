"""`filterd index`: adds recordings to the archive, or takes them out."""

from typing import Annotated

import typer

from filterd.cli.options import ConfigOption, JobsOption, load_policy


def index(
    inputs: Annotated[list[str], typer.Argument(help="Files, folders or URLs.", metavar="INPUT...")],
    config: ConfigOption = None,
    policy: Annotated[str, typer.Option(help="Shots that this policy blocks are left out.")] = "default",
    forget: Annotated[
        bool, typer.Option("--forget", help="Delete all that is kept of these inputs, or streams.")
    ] = False,
    jobs: JobsOption = None,
) -> None:
    """Add the allowed shots of recordings to the archive. Exits with 2 if an input failed."""
    import math
    import time
    from contextlib import closing

    from filterd.archive.store import ArchiveStore
    from filterd.config import load_config
    from filterd.ingest.address import Address
    from filterd.offline.index import add_recordings, forget_all
    from filterd.offline.inputs import expand

    settings, failed = load_config(config), False
    with closing(ArchiveStore(settings.state_dir)) as store:
        if forget:
            for given in inputs:
                print(f"forgot {forget_all(store, given)} stream(s) or recording(s)")
            return
        with store.reading():
            pass  # makes the archive, or fails before the long work
    new_analyzer = load_policy(settings, policy, scenes_per_s=math.inf, mutes=False)
    addresses = [Address.of(given) for given in expand(inputs)]
    for number, shots in add_recordings(settings.state_dir, addresses, new_analyzer, jobs):
        name = typer.format_filename(addresses[number].label)
        if isinstance(shots, int):
            typer.echo(f"{shots:4} shot(s)  {name}")
        else:
            typer.echo(f"filterd: {name}: {shots}", err=True)
            failed = True
    with closing(ArchiveStore(settings.state_dir)) as store:
        if store.prune(settings.archive, time.time()):
            typer.echo(
                "filterd: the archive outgrew archive.max_mb, so its oldest part was deleted", err=True
            )
    raise typer.Exit(2 if failed else 0)
