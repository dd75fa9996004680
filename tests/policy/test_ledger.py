import random

import pytest

from filterd.analysis.observations import Finding, Rank
from filterd.policy.ledger import KEPT_S, Cause, Ledger

EXPLICIT = Cause(Finding(Rank.DETECTOR, category="explicit"), "p", "explicit")
ADVERT = Cause(Finding(Rank.GENRE), "p", "genre:commercial")


def said(verdicts):
    return [(verdict.verdict, verdict.reason, verdict.since) for verdict in verdicts]


def test_nothing_is_allowed_before_something_is_judged():
    ledger = Ledger("p", 5.0)
    assert ledger.advance(5.0, 5.5) == []
    assert said(ledger.advance(5.1, 6)) == [("allow", "clean", 5.0)]
    assert ledger.reason_at(4.9) == "unjudged"


def test_slow_evidence_extends_a_block_backwards_and_the_gravest_reason_leads():
    ledger = Ledger("p", 0.0)
    ledger.advance(1, 4)
    span = ledger.block(EXPLICIT, 4)
    assert said(ledger.advance(1, 5)) == [("block", "explicit", 4)]
    ledger.block(ADVERT, 2, 8)
    assert said(ledger.advance(3, 6)) == [("block", "explicit", 2)]
    span.end_s = 6
    assert said(ledger.advance(7, 9)) == [("block", "genre:commercial", 6)]
    assert said(ledger.advance(9, 12)) == [("allow", "clean", 8)]
    assert [ledger.reason_at(t) for t in (1, 3, 5, 7, 8)] == [
        None,
        ADVERT.reason,
        "explicit",
        ADVERT.reason,
        None,
    ]


@pytest.mark.parametrize(("start", "end", "until"), [(2, 3, 10), (8, 12, 12)], ids=["wholly", "partly"])
def test_a_late_span_is_announced_from_its_true_start(start, end, until):
    ledger = Ledger("p", 0.0)
    ledger.advance(10, 11)
    ledger.block(EXPLICIT, start, end)
    assert said(ledger.advance(13, 14)) == [("block", "explicit", start), ("allow", "clean", until)]
    assert [ledger.reason_at(t) for t in (start - 0.1, start, until)] == [None, "explicit", None]


def test_what_is_forgotten_is_not_allowed():
    ledger = Ledger("p", 0.0)
    ledger.block(EXPLICIT, 1, 2)
    ledger.advance(KEPT_S + 10, KEPT_S + 10)
    assert ledger.reason_at(1.5) == "unjudged"


@pytest.mark.parametrize("seed", range(100))
def test_verdicts_agree_with_the_record_and_the_past_never_changes(seed):
    rng = random.Random(seed)
    ledger = Ledger("p", 0)
    verdicts, spans, final = ledger.advance(1, 1), [], {}
    for now in range(2, 100):
        if rng.random() < 0.15 and now < 85:
            start = rng.randint(int(ledger.judged_until), now)
            spans.append((start, start + rng.randint(1, 5)))
            ledger.block(rng.choice([EXPLICIT, ADVERT]), *spans[-1])
        verdicts += ledger.advance(now - rng.randint(0, 5), now)
        for t in range(int(ledger.judged_until)):
            assert final.setdefault(t, ledger.reason_at(t)) == ledger.reason_at(t)
    for t, reason in final.items():
        latest = [verdict for verdict in verdicts if verdict.since <= t][-1]
        assert (latest.verdict == "block") == (reason is not None)
        if any(start <= t < end for start, end in spans):
            assert reason is not None
