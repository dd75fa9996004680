import random

import numpy as np
import pytest

from filterd.ingest.timeline import Timeline


def placed(times):
    timeline = Timeline(start_s=0, frame_s=0.1)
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
