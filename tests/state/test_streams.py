from types import SimpleNamespace

from prometheus_client import generate_latest

from filterd.core.events import Status, Verdict
from tests.support.states import MeteredStates

LIVE = Status("live")


def states_and_verdicts(unjudged):
    states, verdicts = MeteredStates(), []

    def note(published):
        if isinstance(verdict := published.event, Verdict):
            verdicts.append((verdict.verdict, verdict.reason, verdict.since))

    states.bus.subscribe(SimpleNamespace(publish=note, forget=bool))
    states.add("tv", "default", unjudged)
    return states, verdicts


def test_a_verdict_stands_only_while_its_stream_is_live():
    states, verdicts = states_and_verdicts("block")
    states.update("tv", LIVE, 0.5)
    states.update("tv", LIVE, 1, [Verdict("allow", "clean", "default", 0, 1)])
    states.update("tv", LIVE, 2)
    states.update("tv", Status("stalled"))
    states.update("tv", LIVE, 3)
    states.lose("tv", Status("offline"))
    states.update("tv", LIVE, 9)
    assert verdicts == [
        ("block", "unjudged", 0),
        ("allow", "clean", 0),
        ("block", "unjudged", 2),
        ("allow", "clean", 2),
        ("block", "unjudged", 3),
    ]


def test_a_policy_may_allow_what_is_unjudged_and_a_block_may_reach_further_back():
    states, verdicts = states_and_verdicts("allow")
    for since in (5, 5, 4):
        states.update("tv", LIVE, 6, [Verdict("block", "explicit", "default", since, 6)])
    assert verdicts == [("allow", "unjudged", 0), ("block", "explicit", 5), ("block", "explicit", 4)]


def test_a_removed_stream_leaves_no_metric():
    states, _ = states_and_verdicts("block")
    assert b'stream="tv"' in generate_latest(states.metrics.registry)
    states.remove("tv")
    assert b'stream="tv"' not in generate_latest(states.metrics.registry)
