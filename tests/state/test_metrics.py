from prometheus_client import generate_latest

from filterd.core.events import Status, Verdict
from filterd.state.metrics import Usage
from filterd.state.streams import Board


def test_a_blocked_span_counts_once_whatever_interrupts_it_and_an_outage_never():
    board = Board()
    board.add("tv", "default", "block")

    def blocks_after(status, *verdicts):
        board.update("tv", Status(status), 1.0, [Verdict(*each, "default", 1.0, 1.0) for each in verdicts])
        return board.metrics.registry.get_sample_value("filterd_blocks_total", {"stream": "tv"})

    assert blocks_after("offline") == 0
    assert blocks_after("live", ("block", "revealing"), ("block", "explicit")) == 1
    assert blocks_after("stalled") == blocks_after("live") == 1
    assert blocks_after("live", ("allow", "clean"), ("block", "explicit")) == 2


def test_a_removed_stream_leaves_no_series():
    board = Board()
    for name in ("gone", "kept"):
        board.add(name, "default", "block")
        block = Verdict("block", "explicit", "default", 1.0, 1.0)
        board.update(name, Status("live"), 1.0, [block], Usage(stage_s={"decode": 0.1}))
        board.metrics.publish_failures.labels(name).inc()
    before = generate_latest(board.metrics.registry)
    board.remove("gone")
    after = generate_latest(board.metrics.registry)
    assert (after.count(b'"gone"'), after.count(b'"kept"')) == (0, before.count(b'"gone"'))
