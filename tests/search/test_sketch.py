import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from filterd.core.errors import FilterdError
from filterd.features.search.outline import OUTLINE
from filterd.search.sketch import Sketch, read_sketch
from filterd.search.sketch_distance import SketchDistance

BOX = [(0.2, 0.2), (0.8, 0.2), (0.8, 0.8), (0.2, 0.8), (0.2, 0.21)]
shares = st.floats(0, 1)
strokes = st.lists(st.lists(st.tuples(shares, shares), min_size=1, max_size=4), min_size=1, max_size=2)


@pytest.mark.parametrize(("lines", "tone"), [(0, 1), (20, 0.5), (40, 0), (70, 0)])
def test_a_half_covered_object_is_black(lines, tone):
    texture = [[(0, y), (1, y)] for y in np.linspace(0.21, 0.79, lines)]
    assert Sketch(object=[BOX], texture=texture, aspect=1, match_tone=True).tone == pytest.approx(
        tone, abs=0.03
    )


def test_an_open_outline_encloses_its_hull():
    assert Sketch(object=[BOX[:4]]).silhouette.mean() == pytest.approx(0.36, abs=0.02)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(strokes, strokes, strokes, strokes)
def test_any_scribble_has_a_distance_within_the_papers_range(figure, movement, background, texture):
    """The paper is "Utilization of Textural Features in Video Retrieval System by Hand-writing Sketch"."""
    rows = np.random.default_rng(0).integers(0, 256, (3, OUTLINE.itemsize), np.uint8)
    rows[0] = 0
    sketch = Sketch(object=figure, movement=movement, background=background, texture=texture)
    distances = SketchDistance(sketch)(rows)
    assert np.all((distances >= 0) & (distances <= 2.5))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_editors_save_it(tmp_path, encoding):
    (path := tmp_path / "sketch.json").write_text(json.dumps({"object": [BOX]}), encoding)
    assert read_sketch(path) == Sketch(object=[BOX])


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"\x89PNG\r\n", "is not JSON"),
        (b"{}", "no strokes"),
        (b'{"objekt": []}', "objekt"),
        (b'{"movement": [[[0, 0], [640, 360]]]}', "less than or equal to 1"),
        (b'{"movement": [[[0, NaN]]]}', "finite"),
        (b'{"texture": [[[0, 0]]]}', "needs an object"),
        pytest.param(b"[" * 100_000, "is not JSON", id="deep"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, content, problem):
    (path := tmp_path / "sketch.json").write_bytes(content)
    with pytest.raises(FilterdError, match=problem):
        read_sketch(path)
