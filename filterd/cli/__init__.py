"""The command line. Commands import the engine only when they run, so that `--help` is quick."""

import io
import sys

import typer

from filterd.cli import genre, models, obscenity  # noqa: F401  (some only add their commands to a group)
from filterd.cli.censor import censor
from filterd.cli.check import check
from filterd.cli.demo import demo
from filterd.cli.evaluate import evaluate
from filterd.cli.index import index
from filterd.cli.run import reload, run
from filterd.cli.scan import scan
from filterd.cli.search import search
from filterd.cli.train import train
from filterd.errors import FilterdError

app = typer.Typer(
    help="A real-time content filter for live video.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(run)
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
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may hold what the terminal's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except FilterdError as error:
        print(f"filterd: {error}", file=sys.stderr)
        sys.exit(2)
