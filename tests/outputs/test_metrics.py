from filterd.events import Status, Verdict
from filterd.outputs.board import Board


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
