import subprocess
import sys

import numpy as np
import pytest

from filterd.analysis.episodes import EpisodeTracker
from filterd.analysis.sampler import track
from filterd.classify.episode_model import ScoreBands, load_episode_model
from filterd.features.sample import Sample
from filterd.features.skin.appearance import PARTS
from filterd.training.episode_data import load_appearance
from tests.support.footage import face, pictures, scenery


@pytest.mark.parametrize(
    "image", [scenery(0), face(), np.zeros((180, 320, 3), np.uint8)], ids=["hills", "face", "black"]
)
def test_the_shipped_model_lets_harmless_pictures_pass(image):
    model = load_episode_model(None)
    assert model.category == "revealing"
    (event,) = track(pictures([image] * 5), EpisodeTracker(model, load_appearance(None)))
    assert event.result == "normal"


def test_scores_between_the_bands_are_unrecognised():
    results = [
        load_episode_model(None).result(score, ScoreBands(0.4, 0.8)) for score in (0.39, 0.4, 0.79, 0.8)
    ]
    assert results == ["normal", "unrecognised", "unrecognised", "revealing"]


@pytest.mark.parametrize("shape", [(8, 320), (320, 8), (213, 320)])
def test_a_view_of_any_shape_is_described(shape):
    view = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    description = load_appearance(None).describe(Sample(0, view, view), {})
    assert description.shape == (sum(PARTS.values()),)
    assert np.isfinite(description).all()


def test_serving_imports_no_scikit_learn():
    code = "import sys, filterd.analysis.episodes; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
