import pytest

from filterd.analysis.score_sum import MARGIN_S, REACH_S, THRESHOLDS, ScoreSum
from filterd.policy.ledger import Cause, Ledger, Rank


def seen(score):
    return Cause(Rank.DETECTOR, "explicit", score, label="ANY")


def follow(looks, sensitivity="normal"):
    """`looks` are (position, score) pairs."""
    ledger = Ledger("default", 0.0)
    evidence = ScoreSum(THRESHOLDS[sensitivity], ledger, 0.0)
    verdicts = []
    for position, score in looks:
        evidence.look(position, seen(score))
        verdicts += ledger.advance(evidence.decided_until, position)
        assert position - ledger.judged_until <= REACH_S + 1e-9
    return [verdict for verdict in verdicts if verdict.verdict == "block"], verdicts, evidence, ledger


def frames(scores, start=0.0):
    return [(start + n / 30, score) for n, score in enumerate(scores)]


@pytest.mark.parametrize("sensitivity", THRESHOLDS)
def test_a_label_seen_steadily_at_045_blocks_from_its_first_frame(sensitivity):
    (block,), *_ = follow([(0, 0), (1, 0), *frames([0.45] * 60, start=2)], sensitivity)
    assert 1 - MARGIN_S <= block.since <= 2
    assert (block.score, block.label, block.threshold) == (0.45, "ANY", THRESHOLDS[sensitivity].flag)


@pytest.mark.parametrize(
    ("scores", "blocked"),
    [
        ([0.5] * 9, True),
        ([0.75], True),
        ([0.6, 0] * 20, True),
        ([0.7] * 8 + [0] * 30, False),
        ([0.4] * 200, False),
    ],
)
def test_what_blocks_in_a_long_shot(scores, blocked):
    assert bool(follow(frames(scores, start=5))[0]) == blocked


@pytest.mark.parametrize(
    ("scores", "blocked"),
    [
        ([0.5] * 3 + [0] * 70, True),
        ([0] * 57 + [0.5] * 3, True),
        ([0] * 62 + [0.5] * 3, False),
        ([0.7] * 2 + [0] * 10, False),
        ([0.5] * 2, True),
    ],
    ids=["three frames", "within two seconds", "later", "two frames", "a flash"],
)
def test_what_blocks_a_new_shot(scores, blocked):
    *_, evidence, ledger = follow(frames(scores))
    evidence.new_shot(len(scores) / 30, len(scores))
    assert bool(ledger.reason_at(scores.index(max(scores)) / 30)) == blocked


def test_the_levels_are_ordered():
    def blocking(scores):
        return {level for level in THRESHOLDS if follow(frames(scores), level)[0]}

    assert blocking([0.36] * 5) == {"high"}
    assert blocking([0.6] * 4) == {"high", "normal"}


def test_a_block_outlasts_weak_looks_and_short_clean_ones():
    looks = [(0, 0.9), (1, 0.3), (2, 0), (2.8, 0), (2.9, 0.3), (4, 0), (4.5, 0), (5, 0)]
    _, verdicts, *_ = follow(looks)
    assert [(v.verdict, v.since, v.position) for v in verdicts] == [
        ("block", 0, 0),
        ("allow", 4 + MARGIN_S, 5),
    ]


def test_a_picture_that_stays_counts_as_steady():
    *_, evidence, ledger = follow([(0, 0.45)])
    evidence.stayed(2.0)
    assert ledger.reason_at(0) == "explicit"


def test_earlier_frames_confirm_a_flag_and_never_weaken_it():
    *_, evidence, ledger = follow([(0, 0.5)])
    assert [evidence.confirm(seen(score)) for score in (0.5, 0.0, 0.5)] == [True, False, True]
    assert ledger.reason_at(0) == "explicit"


def test_an_open_block_takes_the_gravest_reason_and_the_highest_score():
    ledger = Ledger("strict", 0.0)
    evidence, verdicts = ScoreSum(THRESHOLDS["normal"], ledger, 0.0), []
    looks = [
        ("revealing", 0.76),
        ("explicit", 0.3),
        ("revealing", 0.85),
        ("explicit", 0.5),
        ("revealing", 0.95),
    ]
    for position, (reason, score) in enumerate([*looks, ("revealing", 0.96), ("revealing", 0.5)]):
        evidence.look(position, Cause(Rank.DETECTOR, reason, score))
        verdicts += ledger.advance(evidence.decided_until, position)
    assert [(verdict.reason, verdict.score, verdict.since) for verdict in verdicts] == [
        ("revealing", 0.76, 0),
        ("revealing", 0.85, 0),
        ("explicit", 0.85, 0),
        ("explicit", 0.95, 0),
    ]
    assert ledger.reason_at(5) == "explicit"
