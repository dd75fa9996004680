import threading
import time
from types import SimpleNamespace

from filterd.config import StreamSettings
from filterd.core.picture import ArrayPicture
from filterd.engine import Engine, EngineSettings
from filterd.ingest.source import Chunk
from filterd.worker.inbox import MAX_BYTES, Arrival, Inbox
from filterd.worker.messages import StartStream
from filterd.worker.overload import LoadShedder
from filterd.worker.stream_loop import MAX_LAG_S, StreamLoop
from tests.support.footage import scenery


def test_work_is_shed_in_order_and_taken_up_again():
    shedder, lags = LoadShedder(), [0, 0.3, 0.4, 0.5, 0.8, 0.9, 1.0] + [0] * 60
    steps = [shedder.step(lag_s, 3, tick / 2) for tick, lag_s in enumerate(lags)]
    changes = [step for step, before in zip(steps, [None, *steps], strict=False) if step != before]
    rising = [[0, 0, 0], [1, 1, 1], [2, 2, 2], [3, 2, 2], [3, 3, 2]]
    assert changes == [*rising, [3, 2, 2], [1, 1, 1], [0, 0, 0]]


def test_fifteen_streams_are_back_within_four_steps_of_a_spike():
    shedder, lags = LoadShedder(), [2.0] * 20 + [0] * 40
    steps = [shedder.step(lag_s, 16, tick / 2) for tick, lag_s in enumerate(lags)]
    assert (steps[19].count(3), steps[-1].count(3)) == (15, 0)


def test_a_backlog_that_is_draining_sheds_nothing():
    shedder = LoadShedder()
    assert [shedder.step(lag_s, 1, 0) for lag_s in (1.5, 1.0, 0.6, 0.3)] == [[0]] * 4


def judge(arrivals, shed=0):
    """Takes (lag, is_key) for each frame. Returns the frames that were decoded, and the reports."""
    decoded, reports = [], []
    analyzer = Engine(EngineSettings()).analyzer("default")
    stream = StreamLoop(StartStream(0, StreamSettings(url="whip:"), 0), analyzer, reports.append)
    stream.shed = shed

    def decode(index):
        decoded.append(index)
        return [Chunk(None, index / 30, (ArrayPicture(index / 30, scenery(index)),))]

    connection = SimpleNamespace(decode=decode, skip=lambda: decoded.append("skip"))
    loop = threading.Thread(target=stream.run)
    loop.start()
    for index, (lag_s, is_key) in enumerate(arrivals):
        stream.inbox.put(Arrival(connection, index, 0, time.monotonic() - lag_s, True, is_key))
        stream.inbox.settle(None)
    stream.stopping = True
    loop.join()
    return decoded, reports


def test_late_video_is_dropped_unjudged_up_to_a_key_frame_that_is_on_time():
    late, early = MAX_LAG_S + 1, -0.2
    decoded, reports = judge([(0, True), (late, False), (late, True), (0, False), (early, True), (0, False)])
    assert decoded == [0, "skip", 4, 5]
    assert any("overloaded" in report.status.detail for report in reports)
    assert "unjudged" in [getattr(event, "reason", "") for report in reports for event in report.events]


def test_a_stream_that_is_given_up_decodes_nothing():
    decoded, reports = judge([(0, True)] * 3, shed=3)
    assert (decoded, reports[-1].status.status, reports[-1].usage.shed) == ([], "stalled", 3)


def test_the_inbox_is_bounded_and_marks_what_follows_a_loss():
    inbox = Inbox()
    for index in range(9):
        inbox.put(Arrival(None, index, MAX_BYTES // 2, 0, True, True))
    assert [inbox.take(0).payload, inbox.take(0).payload, inbox.take(0)] == [0, 1, None]
    inbox.put(Arrival(None, 9, 0, 0, True, True))
    assert inbox.take(0).after_overflow
