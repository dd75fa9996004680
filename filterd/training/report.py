"""An evaluation as one HTML file that loads nothing else. All text that is passed in is escaped."""

import math
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from filterd.core.errors import FilterdError

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#777777")
_PLOT_WIDTH, _PLOT_HEIGHT = 420, 280
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2rem; font-size: 1.15rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .8rem; border-bottom: 1px solid #8885; text-align: right; overflow-wrap: anywhere }
th:first-child, td:first-child { text-align: left }
svg { width: 100%; max-width: 44rem; font-size: 12px; fill: currentColor }
</style>"""


class HtmlReport:
    """Builds a report of text, tables and plots, which appear in the order in which they are added."""

    def __init__(self, title: str) -> None:
        self._parts = [_HEAD, _tag("title", title), _tag("h1", title)]

    def text(self, paragraph: str) -> Self:
        self._parts.append(_tag("p", paragraph))
        return self

    def table(self, title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Self:
        """Adds a table, unless there are no rows."""
        cells = ["".join(_tag("td", cell) for cell in row) for row in rows]
        return self._table(title, header, cells) if cells else self

    def confusion(self, title: str, truth: Sequence[str], predicted: Sequence[str]) -> Self:
        """Adds a confusion matrix.

        It has a row for each true label and a column for each answer, shaded by its share of the row.
        """
        labels = sorted(set(truth))
        answers = labels + sorted(set(predicted) - set(truth))
        said, actual = np.array(predicted), np.array(truth)
        rows = []
        for label in labels:
            shares = [(said[actual == label] == answer) for answer in answers]
            cells = (
                f'<td style="background:rgb(0 114 178/{s.mean() * 0.6:.2f})">{s.sum()}</td>' for s in shares
            )
            rows.append(_tag("th", label) + "".join(cells))
        return self._table(title, ["truth \N{DOWNWARDS ARROW} answer \N{RIGHTWARDS ARROW}", *answers], rows)

    def curves(
        self, title: str, x_label: str, y_label: str, curves: Mapping[str, tuple[ArrayLike, ArrayLike]]
    ) -> Self:
        """Adds a plot.

        Each curve is its x and y values, and one of a single point is a dot. Both axes start at 0.
        """
        points = {name: np.column_stack(curve).astype(float) for name, curve in curves.items()}
        top_x, top_y = map(_round_up, np.vstack(list(points.values())).max(axis=0))
        scale = np.array([_PLOT_WIDTH / top_x, -_PLOT_HEIGHT / top_y])
        shapes = [
            _label(_PLOT_WIDTH / 2, 38, x_label),
            f'<g transform="rotate(-90)">{_label(_PLOT_HEIGHT / 2, -48, y_label)}</g>',
        ]
        for share in np.linspace(0, 1, 6):
            x, y = share * _PLOT_WIDTH, -share * _PLOT_HEIGHT
            shapes += [
                f'<path d="M{x:.0f} 0V{-_PLOT_HEIGHT}M0 {y:.0f}H{_PLOT_WIDTH}" stroke="#8884"/>',
                _label(x, 18, f"{share * top_x:.3g}"),
                _label(-6, y + 4, f"{share * top_y:.3g}", "end"),
            ]
        for index, (name, values) in enumerate(points.items()):
            colour = _COLOURS[index % len(_COLOURS)]
            legend = _label(_PLOT_WIDTH + 14, 18 * index + 12 - _PLOT_HEIGHT, name, "start")
            path = "L".join(f"{x:.1f} {y:.1f}" for x, y in values * scale)
            shapes += [
                f'<path d="M{path}h0" fill="none" stroke="{colour}" stroke-linecap="round" '
                f'stroke-width="{10 if len(values) == 1 else 2}"/>',
                f'<g fill="{colour}">{legend}</g>',
            ]
        box = f"-64 {-_PLOT_HEIGHT - 14} {_PLOT_WIDTH + 230} {_PLOT_HEIGHT + 60}"
        self._parts += [_tag("h2", title), f'<svg role="img" viewBox="{box}">{"".join(shapes)}</svg>']
        return self

    def write(self, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("\n".join(self._parts) + "\n", encoding="utf-8", errors="replace")
        except OSError as error:
            raise FilterdError(f"cannot write the report to {path}: {error.strerror}") from None

    def _table(self, title: str, header: Sequence[str], rows: list[str]) -> Self:
        lines = "\n".join(f"<tr>{row}</tr>" for row in ["".join(_tag("th", name) for name in header), *rows])
        self._parts += [_tag("h2", title), f"<table>{lines}</table>"]
        return self


def _round_up(value: float) -> float:
    """Returns the end of an axis whose fifths are round numbers."""
    unit = 10 ** math.floor(math.log10(value or 1))
    return float(next(unit * step for step in (1, 1.5, 2, 2.5, 5, 10) if unit * step >= value))


def _tag(name: str, text: object) -> str:
    return f"<{name}>{escape(str(text))}</{name}>"


def _label(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(text)}</text>'
