"""`filterd scan`: judges files, folders and URLs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

Jobs = Annotated[int | None, typer.Option(min=1, help="Inputs at once.", show_default="one a core")]


def scan(
    inputs: Annotated[list[str], typer.Argument(help="Files, folders or URLs.", metavar="INPUT...")],
    config: Annotated[Path | None, typer.Option("--config", "-c", help="The configuration file.")] = None,
    policy: Annotated[str, typer.Option(help="The policy to judge by.")] = "default",
    as_json: Annotated[bool, typer.Option("--json", help="Print every event as a line of JSON.")] = False,
    jobs: Jobs = None,
    report: Annotated[
        Path | None, typer.Option(help="Also write the timelines as one HTML file.", metavar="FILE")
    ] = None,
) -> None:
    """Judge recordings. Exits with 0 if all is allowed, 1 if something is blocked, 2 if an input failed."""
    import json
    from collections import Counter
    from contextlib import nullcontext
    from datetime import UTC, datetime

    from filterd.config import load_config
    from filterd.core.events import Event, Summary, to_message
    from filterd.engine import Engine
    from filterd.ingest.address import Address
    from filterd.offline.display import show
    from filterd.offline.inputs import expand
    from filterd.offline.report import ScanReport, writing_report
    from filterd.offline.scan import Progress
    from filterd.processes.pool import judge_all

    engine = Engine(load_config(config), [policy])
    for warning in engine.warnings:
        typer.echo(f"filterd: {warning}", err=True)
    addresses = [Address.of(given) for given in expand(inputs)]
    shown = Counter(address.redacted for address in addresses)
    names = [address.label if shown[address.redacted] > 1 else address.redacted for address in addresses]
    status = 0

    def items(page: ScanReport | None) -> Iterator[tuple[int, Event | Progress]]:
        nonlocal status
        for number, item in judge_all(addresses, lambda: engine.analyzer(policy), jobs):
            if isinstance(item, Summary):
                status = max(status, 2 if item.error else 1 if item.blocked else 0)
            if page and not isinstance(item, Progress):
                page.add(number, to_message(item, names[number], datetime.now(UTC)))
            yield number, item

    with writing_report(report, policy) if report else nullcontext() as page:
        if as_json:
            for number, item in items(page):
                if not isinstance(item, Progress):
                    print(json.dumps(to_message(item, names[number], datetime.now(UTC))), flush=True)
        else:
            show(names, items(page))
    raise typer.Exit(status)
