from pathlib import Path

import numpy as np
import pytest

from filterd.features.skin.appearance import PARTS
from filterd.training.dataset import Clip
from filterd.training.episode_fit import TrainingOptions, fold_models
from filterd.training.episode_report import Evaluation
from filterd.training.episode_set import EpisodeSet


def episode_set(sources, signal=0.0):
    """Each source has two clips, of one episode in four copies, and all of its rows look alike."""
    random = np.random.default_rng(0)
    clips = [Clip(Path(str(index)), ("x",), str(index // 2)) for index in range(2 * sources)]
    to_block = np.arange(2 * sources) // 2 % 3 == 0
    clip = np.repeat(np.arange(2 * sources), 4)
    skin, appearance = (random.normal(size=(sources, size))[clip // 2] for size in (257, sum(PARTS.values())))
    appearance += signal * to_block[clip, None]
    span = np.tile([0.0, 4.0], (len(clip), 1))
    return EpisodeSet(clips, to_block, {}, clip, np.arange(len(clip)) % 4, span, skin, appearance)


@pytest.mark.parametrize(("sources", "count"), [(7, 3), (7, 20), (50, 5)])
def test_folds_hold_each_source_out_once_and_leave_both_classes(sources, count):
    episodes = episode_set(sources)
    folds = list(episodes.folds(count))
    assert np.all(np.sum(folds, axis=0) == 1)
    for held in folds:
        assert set(episodes.source[held]).isdisjoint(episodes.source[~held])
        assert len(set(episodes.source[~held & episodes.positive])) >= 2


@pytest.mark.parametrize(("signal", "least", "most"), [(0.5, 0.95, 1), (0, 0, 0.3)])
def test_cross_validation_finds_a_signal_and_is_not_fooled_by_look_alikes(signal, least, most):
    episodes = episode_set(36, signal)
    blocked = Evaluation.of(
        episodes, fold_models(episodes, TrainingOptions("m", "explicit"), 3)
    ).blocked_clips(0)
    assert least <= blocked[episodes.to_block].mean() <= most
    assert blocked[~episodes.to_block].mean() <= 0.15


def test_episodes_that_touch_are_one_false_block():
    clips, zeros = [Clip(Path("a"), ("no",), "a")], np.zeros(16, int)
    span = np.tile([[0, 4], [3, 7], [20, 24], [32, 36]], (4, 1))
    episodes = EpisodeSet(clips, np.array([False]), {}, zeros, np.arange(16) // 4, span, span, span)
    evaluation = Evaluation(episodes, "explicit", zeros, np.tile(["explicit"] * 3 + ["unrecognised"], 4))
    assert evaluation.summary()[1][1:] == ("none given", "1 of 1 (100.0%)", "200.0", "25.0% of episodes")
