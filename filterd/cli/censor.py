"""`filterd censor`: the gate, from file to file."""

from pathlib import Path
from typing import Annotated

import typer

from filterd.cli.options import ConfigOption, JobsOption, load_policy


def censor(
    given: Annotated[str, typer.Argument(help="A file, folder or URL.", metavar="IN")],
    out: Annotated[
        Path,
        typer.Argument(
            help="A .mp4, .mov, .mkv, .webm or .ts file, or a folder for a folder.", metavar="OUT"
        ),
    ],
    config: ConfigOption = None,
    policy: Annotated[str, typer.Option(help="The policy to judge by.")] = "default",
    max_height: Annotated[int | None, typer.Option(min=64, help="Scale taller video down to this.")] = None,
    jobs: JobsOption = None,
) -> None:
    """Copy recordings, with a slate and silence in place of whatever is blocked, and listed words muted."""
    import signal

    from filterd.config import load_config
    from filterd.core.files import remove_drafts_on
    from filterd.offline.censor import CensorReport
    from filterd.offline.copies import censor_all, plan_copies

    copies, skipped = plan_copies(given, out)
    new_analyzer = load_policy(load_config(config), policy, scenes_per_s=0)
    for path in skipped:
        typer.echo(f"filterd: left out {path}, which is a picture", err=True)
    remove_drafts_on(signal.SIGINT)
    status, is_folder = 0, Path(given).is_dir()
    for copy, report in censor_all(copies, new_analyzer, max_height, jobs):
        name = f"{copy.source.redacted}: " if is_folder else ""
        if not isinstance(report, CensorReport):
            typer.echo(f"filterd: {report}", err=True)
            status = 2
            continue
        for verb, notes in (("left out", report.left_out), ("converted", report.converted)):
            for note in notes:
                typer.echo(f"filterd: {name}{verb} {note}", err=True)
        for span in report.covered:
            typer.echo(f"{span.start_s:9.2f} to {span.end_s:.2f} s  {span.reason}")
        for mute in report.muted:
            typer.echo(f"{mute.start:9.2f} to {mute.end:.2f} s  muted: {mute.word}")
        covered_s = sum(span.end_s - span.start_s for span in report.covered)
        typer.echo(f"{copy.path}: {covered_s:.1f} of {report.duration_s:.1f} s covered")
    raise typer.Exit(status)
