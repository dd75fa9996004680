import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from filterd.config import StreamSettings
from filterd.supervisor.balance import CROWD, moves
from filterd.supervisor.slots import StreamRun, WorkerSlot

CAMERA = StreamSettings(url="rtsp://camera.invalid/main")
STATES = {
    "ready": {"link": object(), "fresh": False},
    "coming": {},
    "away": {"fresh": False, "unavailable": True},
    "restarting": {"fresh": False},
}
_keys = itertools.count()


def slot(state, count, stream=CAMERA, **run):
    keys = itertools.islice(_keys, count)
    return WorkerSlot(
        runs={key: StreamRun(key, str(key), stream, reported=True, **run) for key in keys}, **STATES[state]
    )


def settled(*slots, watched=False):
    for _ in range(1000):
        moved = False
        for run, target in moves(list(slots), lambda _: watched):
            [source] = [slot for slot in slots if run.key in slot.runs]
            target.runs[run.key], moved = source.runs.pop(run.key), True
        if not moved:
            return [len(slot.runs) for slot in slots]
    raise AssertionError("streams move for ever")


def test_a_lost_nodes_streams_go_to_running_workers_and_those_of_a_crashed_worker_stay():
    slots = slot("away", 4), slot("ready", 2), slot("ready", 2), slot("coming", 0), slot("restarting", 5)
    assert settled(*slots) == [0, 4, 4, 0, 5]


def test_a_crashed_workers_streams_take_an_idle_worker_and_their_record_with_them():
    crashed, idle = slot("restarting", 3), slot("ready", 0)
    crashed.failed_s = 7.0
    assert settled(crashed, slot("ready", 3), idle) == [0, 3, 3]
    assert idle.failed_s == 7.0


def test_streams_that_wait_are_dealt_again_as_the_cluster_grows():
    assert settled(slot("coming", 9), slot("coming", 0), slot("coming", 0)) == [3, 3, 3]


def test_the_first_worker_back_is_not_crushed_and_takes_the_highest_priorities():
    urgent = slot("away", 1, CAMERA.model_copy(update={"priority": 1}))
    lost = [slot("away", 10) for _ in range(19)]
    [run], first = urgent.runs.values(), slot("ready", 0)
    assert settled(first, *lost, urgent)[0] == CROWD
    assert run.key in first.runs


def test_a_node_that_returns_takes_only_streams_that_it_does_no_harm_to_move():
    assert settled(slot("ready", 4), slot("ready", 0)) == [2, 2]
    assert settled(slot("ready", 4), slot("ready", 0), watched=True) == [4, 0]
    assert settled(slot("ready", 4, shed=2), slot("ready", 0), watched=True)[1] > 0
    for url in ("whip:", "film.mp4"):
        assert settled(slot("ready", 4, StreamSettings(url=url)), slot("ready", 0)) == [4, 0]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(list(STATES)), st.integers(0, 50)), max_size=6))
def test_it_comes_to_rest_with_every_stream_placed_and_running_workers_even(layout):
    counts = settled(*(slot(*each) for each in layout))
    assert sum(counts) == sum(count for _, count in layout)
    ready = [count for count, (state, _) in zip(counts, layout, strict=True) if state == "ready"]
    assert max(ready, default=0) - min(ready, default=0) <= 1
