import numpy as np
import pytest

from filterd.analysis.sampler import track
from filterd.core.picture import ArrayPicture
from tests.support.footage import face, pictures, with_faces


class Recorder:
    def __init__(self):
        self.runs = [[]]

    def step(self, frame):
        if frame.starts_afresh and self.runs[-1]:
            self.runs.append([])
        self.runs[-1] += frame.samples
        return []

    def finish(self, end_s):
        self.runs.append([])
        return []


def runs_of(given):
    recorder = Recorder()
    list(track(given, recorder))
    return recorder.runs[:-1]


@pytest.mark.parametrize("fps", [2, 7, 25, 60])
def test_ten_samples_and_one_view_a_second_at_any_rate(fps):
    (samples,) = runs_of(pictures([face()] * (3 * fps + 1), fps))
    assert len(samples) == 31
    assert sum(sample.view is not None for sample in samples) == 4
    assert np.all(np.diff([sample.position_s for sample in samples]) > 0)


def test_a_cut_brings_a_view():
    (samples,) = runs_of(pictures(with_faces(1, [(0.5, 1)])))
    assert [sample.position_s for sample in samples if sample.view is not None] == [0, 0.5]


def test_a_new_shape_or_a_very_long_gap_starts_afresh():
    tall = np.ascontiguousarray(face().transpose(1, 0, 2))
    runs = runs_of([ArrayPicture(0, face()), ArrayPicture(0.1, tall), ArrayPicture(3000, tall)])
    assert [[sample.rgb.shape for sample in run] for run in runs] == [[(90, 160, 3)], *[[(160, 90, 3)]] * 2]


def test_black_borders_are_cut_from_the_view():
    boxed = np.zeros((360, 640, 3), np.uint8)
    boxed[90:270, 160:480] = face()
    view = runs_of(pictures([boxed]))[0][0].view
    assert view.shape == (180, 320, 3)
    assert np.abs(view.astype(int) - face()).mean() < 2
