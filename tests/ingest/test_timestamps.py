import random

import numpy as np
import pytest

from filterd.ingest.timestamps import TimestampMapper


def placed(times):
    timeline = TimestampMapper(start_s=0, frame_s=0.1)
    return [timeline.place(time) for time in times]


@pytest.mark.parametrize(
    ("times", "positions"),
    [
        ([None, -0.3, -0.2], [0, 0.1, 0.2]),
        ([5, 5.3, 5.1, 5.2], [0, 0.3, 0.1, 0.2]),
        ([5, 5.1, 9000, 9000.1, 2, 2.1], [0, 0.1, 0.2, 0.3, 0.4, 0.5]),
        ([5, 8], [0, 3]),
    ],
    ids=["missing and negative", "B-frames", "jumps both ways", "a real pause"],
)
def test_positions(times, positions):
    assert placed(times) == pytest.approx(positions)


@pytest.mark.parametrize("seed", range(20))
def test_clock_jumps_leave_no_trace(seed):
    rng = random.Random(seed)
    jumps = np.cumsum(
        [rng.choice([0] * 9 + [rng.choice([-1, 1]) * rng.uniform(11, 1e5)]) for _ in range(200)]
    )
    assert placed(jumps + np.arange(200) / 10) == pytest.approx(np.arange(200) / 10, abs=1e-6)


@pytest.mark.parametrize("step_s", [0, 0.001])
@pytest.mark.parametrize("live", [False, True])
def test_only_a_live_clock_that_stands_or_crawls_is_replaced(live, step_s):
    timeline = TimestampMapper(frame_s=0.1, live=live)
    positions = [timeline.place(7 + index * step_s) for index in range(50)]
    assert np.diff(positions[-10:]) == pytest.approx([0.1 if live else step_s] * 9)
