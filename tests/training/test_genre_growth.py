from pathlib import Path

import numpy as np
import pytest

from filterd.features.genre.stretch import FEATURES
from filterd.training.dataset import Clip
from filterd.training.genre_choosers import Candidate
from filterd.training.genre_examples import Examples, place
from filterd.training.genre_features import measure
from filterd.training.genre_growth import grow
from filterd.training.genre_results import cross_validate, recalls
from tests.support.footage import write_video
from tests.support.genre_footage import pan

CANDIDATES = [Candidate(("layout",), "quadratic"), Candidate(("edges",), "gaussian")]


def examples(counts, telling="edges", clips_per_source=1):
    """Noise that is the same throughout a source, and in one feature a signal of the label."""
    random = np.random.default_rng(0)
    clips, measured = [], []
    for number, (label, count) in enumerate(counts.items()):
        for source in range(count):
            arrays = {name: random.normal(size=(1, 6)) for name in FEATURES} | {
                "span": np.array([[0, 3, 1, 0]])
            }
            if telling:
                arrays[telling][0, number] += 12
            clips += [Clip(Path(label), tuple(label.split("/")), f"{label}{source}")] * clips_per_source
            measured += [arrays] * clips_per_source
    return Examples.of(clips, measured)


def grown(data):
    return grow(data, np.arange(len(data.clips)), CANDIDATES)


def leaves(counts):
    return {
        "/".join(path): node.genre
        for path, node in grown(examples(counts)).model.root.walk()
        if not node.children
    }


@pytest.mark.parametrize("telling", ["layout", "edges"])
def test_a_node_chooses_the_feature_that_tells(telling):
    assert grown(examples({"a": 12, "b": 12}, telling)).trials[()].candidate.features == (telling,)


def test_thin_labels_stop_at_their_parent():
    assert leaves({"news": 8, "sport/golf": 8, "sport/polo": 2}) == {"news": "news", "sport": "sport"}


def test_thin_labels_together_become_other():
    assert leaves({"a": 8, "b": 8, "c": 3, "d": 3}) == {"a": "a", "b": "b", "other": "other"}


def test_an_only_child_keeps_its_name():
    assert leaves({"news": 8, "sport/golf": 8}) == {"news": "news", "sport/golf": "golf"}


def test_cross_validation_cannot_learn_a_source_by_heart():
    def accuracy(telling):
        folds = cross_validate(examples({"a": 20, "b": 20}, telling, clips_per_source=4), 4, CANDIDATES)
        return np.mean(list(recalls([outcome for _, fold in folds for outcome in fold]).values()))

    assert accuracy(None) < 0.75
    assert accuracy("edges") > 0.9


def test_flat_labels_go_into_the_shipped_tree_only_if_it_knows_them_all():
    def paths(*labels):
        return place([Clip(Path(), (label,), "", {"class": "car"}) for label in labels])

    assert paths("tennis", "other") == [("real", "sport", "tennis"), ("real", "not-sport", "vehicle", "car")]
    assert paths("tennis", "boxing") == [("tennis",), ("boxing",)]


def test_altered_copies_differ_from_their_stretch_and_keep_its_place(tmp_path):
    arrays = measure(write_video(tmp_path / "a.mp4", pan(1, 20) + pan(2, 20), fps=10), (), None)
    assert arrays["span"].tolist() == [[start, start + 2, 1, copy] for start in (0, 2) for copy in range(3)]
    assert len(np.unique(arrays["edges"], axis=0)) == 6
    assert np.isnan(arrays["embedding"]).all()
