"""A scan as one HTML file, drawn by the dashboard's own timeline. It holds no picture."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filterd.core.errors import FilterdError
from filterd.core.events import Message, StreamEvent, Summary, format_time
from filterd.core.files import replacing
from filterd.offline.scan import ScanItem, ScanSpans

_STATIC = Path(__file__).parents[1] / "static"
_SUFFIXES = (".html", ".htm")
_DRAWN = ("stream", "kind", "name", "start", "end")
_SCRIPTS = ("dom.js", "timeline.js", "report.js")


class ScanReport:
    """Collects the spans and the summary of each input, and makes the page."""

    def __init__(self, policy: str) -> None:
        self._policy = policy
        self._spans: dict[int, list[dict[str, Any]]] = {}
        self._summaries: dict[int, Message] = {}

    def add(self, number: int, name: str, item: ScanItem) -> None:
        """Takes an item of the input with this number and name."""
        if isinstance(item, ScanSpans):
            self._spans[number] = [
                {key: getattr(span, key) for key in _DRAWN} | span.cause for span in item.spans
            ]
        elif isinstance(item, Summary):
            self._summaries[number] = StreamEvent(name, item).message

    def html(self) -> str:
        inputs = [
            {"summary": summary, "spans": self._spans.get(number, [])}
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
    """Yields a report and then writes it. A path that cannot or should not be written is refused first."""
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
