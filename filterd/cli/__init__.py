"""The command line. Commands import the engine only when they run, so that `--help` is quick."""

import errno
import io
import os
import signal
import sys
import traceback

import typer

from filterd.cli import genre, models, obscenity  # noqa: F401  (some only add their commands to a group)
from filterd.cli.censor import censor
from filterd.cli.check import check
from filterd.cli.demo import demo
from filterd.cli.evaluate import evaluate
from filterd.cli.index import index
from filterd.cli.run import link, reload, run
from filterd.cli.scan import scan
from filterd.cli.search import search
from filterd.cli.train import train
from filterd.core.errors import FilterdError
from filterd.core.files import remove_drafts_on
from filterd.processes.limits import forbid_core_dumps

app = typer.Typer(
    help="A real-time content filter for live video.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(run)
app.command()(link)
app.command(hidden=True)(reload)
app.command()(demo)
app.command()(check)
app.command()(scan)
app.command()(censor)
app.command()(index)
app.command()(search)
app.add_typer(models.app, name="models")
app.add_typer(train, name="train")
app.add_typer(evaluate, name="eval")


def main() -> None:
    """Runs the command line. Any failure exits with 2, since to `scan` 1 means that something is blocked."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may hold what the terminal's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    forbid_core_dumps()
    remove_drafts_on(signal.SIGHUP, signal.SIGQUIT, signal.SIGTERM)
    try:
        _run()
    except (FilterdError, OSError) as error:
        _fail(f"filterd: {_cause(error)}\n")
    except Exception:
        _fail(traceback.format_exc())


def _run() -> None:
    try:
        app()
    except SystemExit as ending:
        if isinstance(ending.__context__, BrokenPipeError):  # which Typer and Rich turn into status 1
            raise ending.__context__ from None
        sys.stdout.flush()
        raise


def _cause(error: FilterdError | OSError) -> str:
    if isinstance(error, FilterdError):
        return str(error)
    unwritten = error.filename is None and error.errno in (
        errno.EDQUOT,
        errno.EFBIG,
        errno.ENOSPC,
        errno.EPIPE,
    )
    subject = "the output cannot be written" if unwritten else error.filename
    return ": ".join(str(part) for part in (subject, error.strerror or error) if part)


def _fail(message: str) -> None:
    """Prints the message and exits with 2, even if an output cannot be written.

    Python flushes both outputs as it exits, and changes the status if that fails.
    """
    for output, text in ((sys.stdout, ""), (sys.stderr, message)):
        try:
            print(text, end="", file=output, flush=True)
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), output.fileno())
    sys.exit(2)
