import numpy as np
import pytest

from filterd.features.skin.periodicity import PERIODICITY, SkinPatch, periodicity
from tests.support.skin import backdrop, discs, samples, swinging, texture


def measured(images):
    run = samples(images)
    glimpses = [SkinPatch.of(sample, previous) for sample, previous in zip(run, [None, *run], strict=False)]
    return dict(zip(PERIODICITY, periodicity(glimpses), strict=True))


@pytest.mark.parametrize("count", [40, 25])
@pytest.mark.parametrize("hertz", [1, 2, 3])
def test_a_swing_peaks_at_its_frequency(hertz, count):
    values = measured(swinging(index, hertz) for index in range(count))
    assert values["peak_hz"] == pytest.approx(hertz, abs=0.13)
    assert values["peak_amplitude"] > 2 * values["second_amplitude"]
    assert values["still_camera"] == values["reliability"] == 1


def test_a_pan_clears_the_flag_and_leaves_the_frequency():
    def frame(index):
        body = swinging(index, 2, x=40 + 2 * index)
        return np.where(body == backdrop(), np.roll(texture(0, (0.3, 1, 1)), 2 * index, axis=1), body)

    values = measured(map(frame, range(40)))
    assert (values["still_camera"], values["peak_hz"]) == (0, 2)


def test_a_still_picture_has_no_peak():
    assert measured([discs((80, 45, 30))] * 40)["peak_amplitude"] == 0


def test_reliability_falls_when_skin_comes_late():
    assert measured([backdrop()] * 10 + [discs((80, 45, 30))] * 30)["reliability"] == 30 * 30 / 40**2


@pytest.mark.parametrize("images", [[backdrop()] * 3, [discs((80, 45, 30))]])
def test_too_little_gives_no_peak(images):
    assert measured(images)["peak_hz"] == 0
