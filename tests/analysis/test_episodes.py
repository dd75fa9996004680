import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from filterd.analysis.episodes import EpisodeTracker
from filterd.analysis.sampler import Frame, Sampler, track
from tests.support.footage import pictures
from tests.support.skin import discs, swinging, texture

SCENES = [texture(0, (1, 0.3, 0.3)), texture(1, (0.3, 0.3, 1)), discs((80, 45, 30))]


def spans(images, fps=10):
    events = track(pictures(images, fps), EpisodeTracker(None))
    return [(round(event.start, 2), round(event.end, 2)) for event in events]


def test_an_endless_shot_is_cut_every_four_seconds():
    assert spans([SCENES[0]] * 95) == [(0, 4), (4, 8), (8, 9.5)]


def test_a_cut_starts_an_episode():
    assert spans([SCENES[0]] * 25 + [SCENES[1]] * 55) == [(0, 4), (2.5, 6.5), (6.5, 8)]


def test_a_single_frame_is_judged():
    assert spans([SCENES[2]]) == [(0, 0.1)]


def test_without_a_model_the_features_are_still_reported():
    (event,) = track(pictures((swinging(index, 2) for index in range(40)), 10), EpisodeTracker(None))
    assert event.result == "unrecognised"
    assert event.features["peak_hz"] == 2
    assert event.features["skin_area"] == pytest.approx(np.pi * 30**2 / 14400, rel=0.05)


def test_appearance_is_averaged_over_time_and_reaches_episodes_without_a_view():
    class Position:
        def describe(self, sample, memo):
            return None if sample.view is None else np.array([sample.position_s])

    class Echo:
        def judge(self, features):
            return "normal", features.appearance[0]

    events = track(pictures([SCENES[0]] * 2, fps=1 / 9), EpisodeTracker(Echo(), Position()))
    assert [event.score for event in events] == pytest.approx([0, 0, 9 / 20])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(1, 25)), min_size=1, max_size=14),
    st.sampled_from([2, 7, 10, 24]),
)
def test_episodes_leave_no_gap_stay_few_and_keep_their_promise(shots, fps):
    images = [SCENES[scene] for scene, length in shots for _ in range(length)]
    tracker = EpisodeTracker(None)
    sampler, events, promised = Sampler(), [], 0
    for picture in pictures(images, fps):
        events += [(promised, event) for event in tracker.step(sampler.sample(Frame(picture)))]
        assert max(promised, picture.position_s - 4.6) <= tracker.decided_until <= picture.position_s
        promised = tracker.decided_until
    events += [(promised, event) for event in tracker.finish(len(images) / fps)]
    reached = 0
    for promised, event in events:
        assert promised <= event.start <= reached <= event.end
        reached = event.end
    assert reached == len(images) / fps
    assert len(events) <= 1 + reached
