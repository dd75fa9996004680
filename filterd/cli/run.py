"""`filterd run`: the daemon."""

from pathlib import Path
from typing import Annotated

import typer

ConfigFile = Annotated[
    Path | None,
    typer.Option("--config", "-c", help="The configuration file.", show_default="config.yaml, if it is here"),
]


def chosen_file(given: Path | None) -> Path | None:
    """Returns the given configuration file, or else config.yaml if it is here."""
    usual = Path("config.yaml")
    return given or (usual if usual.exists() else None)


def run(config: ConfigFile = None) -> None:
    """Watch the configured streams and publish their verdicts. SIGHUP reloads the configuration."""
    import asyncio
    import signal

    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until the file has been read, there is nothing to reload
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # systemd takes an exit status of 143 for a failure

    from filterd.core.logs import start_logging
    from filterd.daemon.service import run_until_stopped

    start_logging()
    asyncio.run(run_until_stopped(chosen_file(config)))


def reload() -> None:
    """Have the service reload its configuration. This is what `systemctl reload` runs."""
    from filterd.daemon.reload_socket import request_reload

    request_reload()
