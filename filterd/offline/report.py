"""A scan as one HTML file, drawn by the dashboard's own timeline. It holds no picture."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any

from filterd.core.errors import FilterdError
from filterd.core.events import format_time
from filterd.core.files import replacing
from filterd.core.timeline import Timeline, TimelineSpan

_STATIC = Path(__file__).parents[1] / "static"
_SUFFIXES = (".html", ".htm")
_SCRIPTS = ("dom.js", "timeline.js", "report.js")


class ScanReport:
    def __init__(self, policy: str) -> None:
        self._policy = policy
        self._timelines: defaultdict[int, Timeline] = defaultdict(Timeline)
        self._spans: defaultdict[int, dict[str, TimelineSpan]] = defaultdict(dict)
        self._summaries: dict[int, dict[str, Any]] = {}

    def add(self, number: int, message: dict[str, Any]) -> None:
        """An event of the input with this number."""
        if message["type"] == "summary":
            self._summaries[number] = message
        self._spans[number] |= {span.id: span for span in self._timelines[number].add(message)}

    def html(self) -> str:
        inputs = [
            {"summary": summary, "spans": _settled(list(self._spans[number].values()), summary)}
            for number, summary in sorted(self._summaries.items())
        ]
        data = {"policy": self._policy, "time": format_time(datetime.now(UTC)), "inputs": inputs}
        # A file's name must not be able to end the script element.
        text = json.dumps(data).replace("<", "\\u003c")
        script = "".join((_STATIC / name).read_text("utf-8") for name in _SCRIPTS)
        return (
            '<!doctype html><html lang="en"><meta charset="utf-8"><title>filterd scan report</title>'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<style>{(_STATIC / 'base.css').read_text('utf-8')}</style>"
            "<main><noscript>This report needs JavaScript.</noscript></main>"
            f'<script id="data" type="application/json">{text}</script>'
            f'<script type="module">{re.sub("(?m)^import .*", "", script)}</script></html>'
        )


@contextmanager
def writing_report(path: Path, policy: str) -> Iterator[ScanReport]:
    """Refuses before the scan a path that cannot be written, or that looks like a forgotten FILE."""
    if path.exists() and not (path.is_file() and path.suffix.lower() in _SUFFIXES):
        raise FilterdError(f"--report: {path} exists and is not an HTML file")
    if not os.access(path.absolute().parent, os.W_OK):
        raise FilterdError(f"--report: the folder of {path} is missing or cannot be written")
    yield (report := ScanReport(policy))
    try:
        with replacing(path) as draft:
            draft.write_text(report.html(), "utf-8")
    except OSError as error:
        raise FilterdError(f"--report: {path}: {error.strerror}") from None


def _settled(spans: list[TimelineSpan], summary: dict[str, Any]) -> list[dict[str, Any]]:
    """The summary has the last word on blocks: it knows their ends, and those of other video tracks."""
    settled = [asdict(span) for span in spans if span.kind == "genre"]
    blocks = sorted(
        {span.start: span for span in spans if span.kind == "block"}.values(), key=lambda span: span.start
    )
    for start, end in summary["blocked"]:
        within = (span for span in blocks if start <= span.start < end)
        causes = [next(same) for _, same in groupby(within, lambda span: span.name)]
        for span, later in zip(causes, [*(span.start for span in causes[1:]), end], strict=False):
            settled.append(asdict(span) | span.cause | {"end": later})
    return settled
