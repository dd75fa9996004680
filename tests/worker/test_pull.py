import math
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from filterd.config import StreamSettings
from filterd.worker.inbox import Arrival, Inbox, Playhead
from filterd.worker.pull import HeadStart, Pacer, SourceReader
from tests.support.numbered import Clip
from tests.support.provider import PASSWORD, USER, IptvProvider


def test_a_burst_is_spread_over_its_length_whatever_its_stamps_do():
    pacer = Pacer()
    stamps = [50, 51, None, 50.5, 52, 9000, 9001, 3, 4]
    expected = [100, 101, 101, 101, 102, 102, 103, 103, 104]
    assert [pacer.due_s(stamp, 100) for stamp in stamps] == pytest.approx(expected, abs=0.01)


def test_video_that_comes_late_is_not_hurried_afterwards():
    pacer = Pacer()
    due = [pacer.due_s(stamp, now) for stamp, now in [(0, 0), (1, 7), (2, 7)]]
    assert due == pytest.approx([0, 7, 8], abs=0.01)


@pytest.mark.parametrize(
    ("opening_s", "backlog_s", "key_s", "held_s", "gained_s"),
    [
        (1.5, math.inf, 0, 0, 1.5),
        (0, math.inf, 0, 2.1, 2.4),
        (0, math.inf, 1.5, 2.1, 3.9),
        (0, 6, 0, 7, 3),
        (60, math.inf, None, 0, 12),
    ],
)
def test_a_head_start_makes_up_for_opening_and_fills_the_gate(opening_s, backlog_s, key_s, held_s, gained_s):
    pacer, head_start = Pacer(), HeadStart(opening_s, backlog_s)
    for number in range(2001):
        # A viewer who comes later must not use up more of the backlog.
        lasts = head_start.lasts(pacer.played_s, number / 100 == key_s, held_s if number < 1500 else 15)
        due_s = pacer.due_s(number / 100, 0, lasts)
    assert 20 - due_s == pytest.approx(gained_s, abs=0.05)


def test_a_backlog_is_due_at_once_until_the_gate_is_full_and_then_in_its_own_time(tmp_path):
    inbox, early_s, due_s, is_backlog = Inbox(), [], [], []
    with (
        IptvProvider([Clip(450).write(tmp_path / "tv.ts")], backlog_s=15) as provider,
        ThreadPoolExecutor() as pool,
    ):
        settings = StreamSettings(url=f"{provider.url}/live/{USER}/{PASSWORD}/0.ts")
        pool.submit(SourceReader(settings, inbox, Playhead(), lambda: 2.0).run)
        try:
            while len(due_s) < 330:
                if isinstance(item := inbox.take(30), Arrival):
                    early_s.append(item.due_s - time.monotonic())
                    due_s.append(item.due_s)
                    is_backlog.append(item.is_backlog)
                else:
                    item.taken.set()
        finally:
            inbox.closed.set()
    assert (max(early_s[:60]) <= 0, all(is_backlog[:60]), any(is_backlog[299:])) == (True, True, False)
    assert due_s[329] - due_s[299] > 0.99
