"""`filterd censor`: the gate, from file to file."""

from pathlib import Path
from typing import Annotated

import typer

from filterd.errors import FilterdError, SourceError
from filterd.files import remove_drafts_on


def censor(
    given: Annotated[str, typer.Argument(help="A file or URL.", metavar="IN")],
    out: Annotated[Path, typer.Argument(help="A .mp4, .mov, .mkv, .webm or .ts file.", metavar="OUT")],
    config: Annotated[Path | None, typer.Option("--config", "-c", help="The configuration file.")] = None,
    policy: Annotated[str, typer.Option(help="The policy to judge by.")] = "default",
    max_height: Annotated[int | None, typer.Option(min=64, help="Scale taller video down to this.")] = None,
) -> None:
    """Copy a recording, with a slate and silence in place of whatever is blocked."""
    import signal

    from filterd.config import load_config
    from filterd.engine import Engine
    from filterd.gate.censor import censor as censor_file
    from filterd.gate.censor import container_for
    from filterd.ingest.address import Address
    from filterd.ingest.source import Source

    container_for(out)
    address = Address.of(given)
    if out.exists() and not out.is_file():
        raise FilterdError(f"{out} is not a file")
    if out.exists() and Path(given).exists() and out.samefile(given):
        raise FilterdError(f"{out} is the input, which is never overwritten")
    engine = Engine(load_config(config), [policy])
    for warning in engine.warnings:
        typer.echo(f"filterd: {warning}", err=True)
    remove_drafts_on(signal.SIGINT)
    try:
        with Source(address) as source:
            report = censor_file(source, engine.analyzer(policy), out, max_height)
    except SourceError as error:
        raise SourceError(f"{address.redacted}: {error}") from None
    for track in report.left_out:
        typer.echo(f"filterd: left out {track}, which a {out.suffix} file cannot carry", err=True)
    for span in report.covered:
        typer.echo(f"{span.start_s:9.2f} to {span.end_s:.2f} s  {span.reason}")
    covered_s = sum(span.end_s - span.start_s for span in report.covered)
    typer.echo(f"{out}: {covered_s:.1f} of {report.duration_s:.1f} s covered")
