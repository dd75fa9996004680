"""`filterd run`, which is the daemon, and the commands that go with it."""

import os
from pathlib import Path
from typing import Annotated

import typer

ConfigFile = Annotated[
    Path | None,
    typer.Option("--config", "-c", help="The configuration file.", show_default="config.yaml, if it is here"),
]
ListenOption = Annotated[
    str | None,
    typer.Option(
        help="Where HTTP is served, unless the file says. 0.0.0.0:9580 opens it to the network.",
        metavar="HOST:PORT",
        envvar="FILTERD_LISTEN",
    ),
]


def _listen_by_default_on(listen: str | None) -> None:
    """Sets the default of `http.listen`. It goes by the environment, so that a reload finds the same."""
    if listen:
        from filterd.config.values import LISTEN_VARIABLE, parse_listen

        try:
            os.environ[LISTEN_VARIABLE] = str(parse_listen(listen))
        except ValueError as error:
            raise typer.BadParameter(str(error), param_hint="--listen") from None


def chosen_file(given: Path | None) -> Path | None:
    """Returns the given configuration file, or else config.yaml if it is here."""
    usual = Path("config.yaml")
    return given or (usual if usual.exists() else None)


def run(config: ConfigFile = None, listen: ListenOption = None) -> None:
    """Watch the configured streams and publish their verdicts. SIGHUP reloads the configuration."""
    import asyncio
    import signal

    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until the file has been read, there is nothing to reload
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # systemd takes an exit status of 143 for a failure

    from filterd.core.logs import start_logging
    from filterd.daemon.service import run_until_stopped

    _listen_by_default_on(listen)
    start_logging()
    asyncio.run(run_until_stopped(chosen_file(config)))


def link(config: ConfigFile = None, listen: ListenOption = None) -> None:
    """Print the link that signs you in to the dashboard."""
    from filterd.config import load_config
    from filterd.core.errors import FilterdError
    from filterd.web.sign_in import sign_in_link
    from filterd.web.tokens import token_path

    _listen_by_default_on(listen)
    settings = load_config(chosen_file(config))
    if not settings.http.admin_token and not (path := token_path(settings.state_dir, "admin")).is_file():
        raise FilterdError(
            f"there is no token at {path.absolute()}: give the daemon's configuration or folder"
        )
    print(sign_in_link(settings, settings.http.listen))


def reload() -> None:
    """Have the service reload its configuration. This is what `systemctl reload` runs."""
    from filterd.daemon.reload_socket import request_reload

    request_reload()
