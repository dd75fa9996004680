"""`filterd check`: tries everything that `run` would need."""

import typer

from filterd.cli.run import ConfigFile, chosen_file


def check(config: ConfigFile = None) -> None:
    """Try the configuration, the models, each source and the broker. Exits with 2 on a failure."""
    import asyncio

    from filterd.config import load_config
    from filterd.config.edits import load_edited
    from filterd.core.logs import start_logging
    from filterd.daemon.checks import run_checks
    from filterd.supervisor.gates import refuse_short_delays

    path = chosen_file(config)
    edited = load_edited(load_config(path))
    settings = edited.config
    refuse_short_delays(settings)
    start_logging()
    typer.echo(f"ok    config: {path or 'none, so the defaults'}")

    async def show() -> bool:
        passed = not edited.problems
        for (section, name), problem in edited.problems.items():
            typer.echo(f"FAIL  {section}.{name}, as edited in the dashboard: {problem}")
        async for finding in run_checks(settings):
            mark = "ok  " if finding.passed else typer.style("FAIL", fg="red")
            typer.echo(f"{mark}  {finding.subject}: {finding.text}")
            passed &= finding.passed
        return passed

    raise typer.Exit(0 if asyncio.run(show()) else 2)
