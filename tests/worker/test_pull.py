import pytest

from filterd.worker.pull import Pacer


def test_a_burst_is_spread_over_its_length_whatever_its_stamps_do():
    pacer = Pacer()
    stamps = [50, 51, None, 50.5, 52, 9000, 9001, 3, 4]
    expected = [100, 101, 101, 101, 102, 102, 103, 103, 104]
    assert [pacer.due_s(stamp, 100) for stamp in stamps] == pytest.approx(expected, abs=0.01)


def test_video_that_comes_late_is_not_hurried_afterwards():
    pacer = Pacer()
    due = [pacer.due_s(stamp, now) for stamp, now in [(0, 0), (1, 7), (2, 7)]]
    assert due == pytest.approx([0, 7, 8], abs=0.01)


def test_the_time_that_opening_took_is_made_up():
    pacer = Pacer(behind_s=1.5)
    assert [pacer.due_s(stamp, 0) for stamp in range(4)] == pytest.approx([0, 0.25, 0.5, 1.5], abs=0.01)
