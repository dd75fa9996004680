"""Model-made sketches: a stock figure in a box, hatched to a tone, with a path and a few lines behind it.

Those in sketches.csv were drawn from five stills of each clip, in per cent of the picture.
"""

import csv
from pathlib import Path

import numpy as np

from filterd.search.sketch import Sketch

# Each faces right, in a box of 100 x 100.
FIGURES = {
    "blob": "50 0 85 15 100 50 85 85 50 100 15 85 0 50 15 15",
    "dog": "0 10 15 25 65 25 75 0 100 20 80 40 75 100 65 100 62 62 28 62 22 100 12 100 10 35",
    "car": "0 40 12 5 58 0 72 35 100 45 100 80 88 80 80 100 70 82 30 82 20 100 12 80 0 80",
    "rear": "0 40 18 0 82 0 100 40 100 100 82 100 82 85 18 85 18 100 0 100",
    "person": "50 0 66 6 60 16 82 22 88 52 70 52 95 100 72 100 "
    "50 62 28 100 5 100 30 52 12 52 18 22 40 16 34 6",
}
_HATCH_ROWS = 200


def stroke(text):
    return np.array(text.split(), float).reshape(-1, 2) / 100


def hatched(sketch, tone):
    """Adds level strokes until the canvas shows about this tone, as a person would."""
    rows = np.flatnonzero(sketch.silhouette.any(axis=1)) / len(sketch.silhouette)
    best = sketch.model_copy(update={"match_tone": True})
    for count in range(1, _HATCH_ROWS):
        texture = [[(0, y), (1, y)] for y in np.linspace(rows[0], rows[-1], count + 2)[1:-1]]
        darker = Sketch(**sketch.model_dump() | {"texture": texture})
        if abs(darker.tone - tone) < abs(best.tone - tone):
            best = darker
        if darker.tone <= tone:
            break
    return best


def corpus_sketches():
    """The clip, what the sketch is used for, the sketch without texture, and the tone to give it."""
    with Path(__file__).with_name("sketches.csv").open() as file:
        for row in csv.DictReader(file):
            first, last = stroke(row["box"])
            figure = first + stroke(FIGURES[row["figure"]]) * (last - first)
            sketch = Sketch(
                object=[[*figure.tolist(), figure[0].tolist()]],
                movement=[stroke(row["movement"]).tolist()],
                background=[stroke(line).tolist() for line in row["background"].split(";") if line],
                aspect=row["aspect"],
            )
            yield row["clip"], row["use"], sketch, float(row["tone"])
