import pytest

from filterd.analysis.evidence import EvidenceKind
from filterd.analysis.observations import Finding, Rank
from filterd.analysis.score_sum import MARGIN_S, REACH_S, THRESHOLDS, ScoreSum
from filterd.policy.judge import Judge
from filterd.policy.policy import compile_policy
from filterd.policy.settings import BUILT_IN
from tests.support.engines import NOON

LABELS = {"ANY": "explicit", "BELLY": "revealing"}


def seen(score, label="ANY"):
    return Finding(Rank.DETECTOR, label, score, category=LABELS[label])


class Judged:
    """A sum, and the judge that is given its observations."""

    def __init__(self, sensitivity):
        kinds = [EvidenceKind("detector", LABELS, REACH_S, None)]
        self.judge = Judge(compile_policy("strict", BUILT_IN["strict"], sensitivity, kinds))
        self.verdicts, self._observations, self._position = [], [], 0.0
        self.sum = ScoreSum(*self.judge.interests, 0.0, self._observations)
        self._weigh()

    def look(self, position, finding):
        self._position = position
        self.sum.look(position, finding)
        self._weigh()

    def reason_at(self, position):
        self._weigh()
        return self.judge.reason_at(position)

    def _weigh(self):
        self.verdicts += self.judge.weigh(
            self._position, self._observations, lambda _: self.sum.decided_until, NOON
        )
        self._observations.clear()


def follow(looks, sensitivity="normal"):
    """`looks` are (position, score) pairs, or have a label too."""
    judged = Judged(sensitivity)
    for position, *finding in looks:
        judged.look(position, seen(*finding))
        assert position - judged.judge.judged_until <= REACH_S + 1e-9
    blocks = [verdict for verdict in judged.verdicts if verdict.verdict == "block"]
    return blocks, judged.verdicts, judged.sum, judged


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
    assert bool(follow([(0, 0), *frames(scores, start=5)])[0]) == blocked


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
    *_, evidence, judged = follow(frames(scores))
    evidence.new_shot(len(scores) / 30, len(scores))
    assert bool(judged.reason_at(scores.index(max(scores)) / 30)) == blocked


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
    *_, evidence, judged = follow([(0, 0.45)])
    evidence.stayed(2.0)
    assert judged.reason_at(0) == "explicit"


def test_earlier_frames_confirm_a_flag_and_never_weaken_it():
    *_, evidence, judged = follow([(0, 0.5)])
    assert [evidence.confirm(seen(score)) for score in (0.5, 0.0, 0.5)] == [True, False, True]
    assert judged.reason_at(0) == "explicit"


def test_an_open_block_takes_the_gravest_reason_and_the_highest_score():
    looks = [(0.76, "BELLY"), (0.3, "ANY"), (0.85, "BELLY"), (0.5, "ANY"), (0.95, "BELLY")]
    looks += [(0.96, "BELLY"), (0.5, "BELLY")]
    _, verdicts, _, judged = follow((position, *look) for position, look in enumerate(looks))
    assert [(verdict.reason, verdict.score, verdict.since) for verdict in verdicts] == [
        ("revealing", 0.76, 0),
        ("revealing", 0.85, 0),
        ("explicit", 0.85, 0),
        ("explicit", 0.95, 0),
    ]
    assert judged.reason_at(5) == "explicit"


def after_a_cut(looks):
    """The blocks of a shot that begins at 10 s. `looks` are at seconds since then."""
    *_, judged = follow([(n, 0) for n in range(11)])
    judged.sum.new_shot(10.04, 250)
    for since, score in looks:
        judged.look(10.04 + since, seen(score))
    return [verdict.since - 10.04 for verdict in judged.verdicts if verdict.verdict == "block"][:1]


def test_a_block_early_in_a_shot_reaches_back_to_the_cut_over_clean_looks():
    assert after_a_cut([(0, 0), (0.5, 0), (1.5, 0), (1.9, 0.8)]) == [pytest.approx(0)]
    assert after_a_cut([(0, 0), (0.5, 0), (1.5, 0), (2.5, 0), (2.9, 0.8)]) == [pytest.approx(2.5 - MARGIN_S)]


@pytest.mark.parametrize(
    ("third", "ninth", "blocked"), [(0.3, 0.47, True), (0.2, 0.47, False), (0.3, 0.4, False)]
)
def test_a_shot_that_is_flagged_and_never_clean_is_blocked_before_its_start_is_let_go(third, ninth, blocked):
    scores = {3: third, 9: ninth}
    starts = after_a_cut([(n / 10, scores.get(n, 0.3)) for n in range(30)])
    assert [start <= 1e-9 for start in starts] == [True] * blocked
