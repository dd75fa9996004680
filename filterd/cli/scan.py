"""`filterd scan`: judges files, folders and URLs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from filterd.cli.options import ConfigOption, JobsOption, load_policy


def scan(
    inputs: Annotated[list[str], typer.Argument(help="Files, folders or URLs.", metavar="INPUT...")],
    config: ConfigOption = None,
    policy: Annotated[str, typer.Option(help="The policy to judge by.")] = "default",
    as_json: Annotated[bool, typer.Option("--json", help="Print every event as a line of JSON.")] = False,
    jobs: JobsOption = None,
    report: Annotated[
        Path | None, typer.Option(help="Also write the timelines as one HTML file.", metavar="FILE")
    ] = None,
    edl: Annotated[
        bool, typer.Option("--edl", help="Write Kodi's edit list beside each film that lacks one.")
    ] = False,
) -> None:
    """Judge recordings. Exits with 0 if all is allowed, 1 if something is blocked, 2 if an input failed."""
    import json
    from collections import Counter
    from contextlib import nullcontext
    from functools import partial

    from filterd.cli.library import Library
    from filterd.config import load_config
    from filterd.core.events import Event, StreamEvent, Summary
    from filterd.ingest.address import Address
    from filterd.offline.display import show
    from filterd.offline.inputs import expand
    from filterd.offline.report import ScanReport, writing_report
    from filterd.offline.scan import ScanItem, scan_all

    new_analyzer = load_policy(settings := load_config(config), policy)
    films = list(expand(inputs))
    library = Library(settings, policy, partial(typer.echo, err=True)) if edl else None
    films = library.due(films) if library else films
    addresses = [Address.of(given) for given in films]
    shown = Counter(address.redacted for address in addresses)
    names = [address.label if shown[address.redacted] > 1 else address.redacted for address in addresses]
    status = 0

    def items(page: ScanReport | None) -> Iterator[tuple[int, ScanItem]]:
        nonlocal status
        for number, item in scan_all(addresses, new_analyzer, jobs):
            if isinstance(item, Summary):
                status = max(status, 2 if item.error else 1 if item.blocked else 0)
                if library:
                    library.write(films[number], item)
            if page:
                page.add(number, names[number], item)
            yield number, item

    with writing_report(report, policy) if report else nullcontext() as page:
        if as_json:
            for number, item in items(page):
                if isinstance(item, Event):
                    print(json.dumps(StreamEvent(names[number], item).message), flush=True)
        else:
            show(names, items(page))
    raise typer.Exit(max(status, library.status) if library else status)
