from prometheus_client import generate_latest

from filterd.core.events import Status, Verdict
from filterd.state.usage import StreamUsage
from tests.support.states import MeteredStates


def test_a_blocked_span_counts_once_whatever_interrupts_it_and_an_outage_never():
    states = MeteredStates()
    states.add("tv", "default", "block")

    def blocks_after(status, *verdicts):
        states.update("tv", Status(status), 1.0, [Verdict(*each, "default", 1.0, 1.0) for each in verdicts])
        return states.metrics.registry.get_sample_value("filterd_blocks_total", {"stream": "tv"})

    assert blocks_after("offline") == 0
    assert blocks_after("live", ("block", "revealing"), ("block", "explicit")) == 1
    assert blocks_after("stalled") == blocks_after("live") == 1
    assert blocks_after("live", ("allow", "clean"), ("block", "explicit")) == 2


def test_a_removed_stream_leaves_no_series():
    states = MeteredStates()
    for name in ("gone", "kept"):
        states.add(name, "default", "block")
        block = Verdict("block", "explicit", "default", 1.0, 1.0)
        states.update(name, Status("live"), 1.0, [block])
        states.metrics.count(name, StreamUsage(stage_s={"decode": 0.1}))
        states.metrics.publish_failures.labels(name).inc()
    before = generate_latest(states.metrics.registry)
    states.remove("gone")
    after = generate_latest(states.metrics.registry)
    assert (after.count(b'"gone"'), after.count(b'"kept"')) == (0, before.count(b'"gone"'))
