import numpy as np
import pytest

from filterd.classify.genre_tree import GenreModel, GenreNode, NodeClassifier, load_genre_model
from filterd.classify.model_files import SHIPPED, save_model
from filterd.classify.svm import Svm


def fork(name, genre, feature, low, high):
    """Chooses `high` with log odds of the feature's value."""
    machines = (Svm.linear(np.zeros(1), 0.0), Svm.linear(np.ones(1), 0.0))
    return GenreNode(
        name, genre, (low, high), NodeClassifier((feature,), np.zeros(1), np.ones(1), machines, (0, 1))
    )


HUMAN = fork("human", "other", "gait", GenreNode("walk", "other"), GenreNode("run", "other"))
REAL = fork("real", None, "shape", GenreNode("news", "news"), HUMAN)
MODEL = GenreModel(fork("", None, "tone", GenreNode("cartoon", "cartoon"), REAL))


def read(model=MODEL, **values):
    """Asking for a feature that is not given is an error."""
    return model.read(lambda name: None if values[name] is None else np.array([values[name]], float))


def test_features_are_asked_for_only_when_their_node_is_reached():
    assert read(tone=-9).probabilities == {"cartoon": 1}
    assert read(tone=9, shape=-9).paths["news"] == ("real", "news")


def test_probabilities_multiply_down_the_tree():
    reading = read(tone=np.log(3), shape=np.log(2), gait=9)
    assert reading.probabilities == pytest.approx({"cartoon": 0.25, "news": 0.25, "other": 0.5})
    assert reading.paths["other"] == ("real", "human", "run")


def test_a_node_that_cannot_choose_stops_the_path():
    assert read(tone=9, shape=9, gait=None).paths["other"] == ("real", "human")
    assert read(tone=9, shape=9, gait=0.1).paths["other"] == ("real", "human")
    assert read(tone=9, shape=None).paths["other"] == ("real",)


def test_a_saved_model_reads_the_same(tmp_path):
    save_model(tmp_path, MODEL.to_files(), "card")
    values = {"tone": 1, "shape": 1, "gait": -1}
    assert read(load_genre_model(tmp_path), **values) == read(**values)


@pytest.mark.parametrize(
    ("name", "networks"), [("genre", {"scene"}), ("genre-mobilenet", {"embedding"}), ("genre-basic", set())]
)
def test_the_shipped_models_know_the_six_genres(name, networks):
    model = load_genre_model(SHIPPED / name)
    assert networks <= model.networks <= {"embedding", *networks}
    assert model.genres >= {
        "cartoon",
        "commercial",
        "cricket",
        "football",
        "news",
        "tennis",
        "other",
        "sport",
    }
