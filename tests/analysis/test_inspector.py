from types import SimpleNamespace

import pytest

from filterd.analysis.inspector import Inspector
from filterd.analysis.observations import Interest
from filterd.core.picture import Box
from filterd.inference.detector import Detection

DOG, PERSON = Box(0, 0, 0.5, 1), Box(0.5, 0, 1, 1)
FRAME = SimpleNamespace(view=None, memo={})


def strongest(detector, person_check=None):
    interest = Interest("detector", frozenset(detector.labels))
    return Inspector([detector], person_check).inspect(FRAME, [interest])[interest]


@pytest.mark.parametrize(
    ("hits", "score"),
    [
        ([("BAD", 0.7, DOG)], None),
        ([("BAD", 0.75, DOG)], 0.75),
        ([("BAD", 0.7, DOG), ("BAD", 0.5, PERSON)], 0.5),
        ([("BAD", 0.6, None)], 0.6),
    ],
)
def test_doubt_removes_only_the_uncertain_region_that_it_is_about(hits, score):
    found = [Detection(label, score, "m", box) for label, score, box in hits]
    detector = SimpleNamespace(labels={"BAD": None}, detect=lambda *_: found)
    doubt = SimpleNamespace(not_a_person=lambda view, box: box == DOG)
    finding = strongest(detector, doubt)
    assert (finding and finding.score) == score


@pytest.mark.parametrize(("score", "label"), [(0.5, "BARE"), (0.4, "BELLY")])
def test_a_stronger_finding_hides_no_graver_one(score, label):
    found = [Detection("BELLY", 0.9, "m"), Detection("BARE", score, "m")]
    detector = SimpleNamespace(labels={"BELLY": "revealing", "BARE": "explicit"}, detect=lambda *_: found)
    finding = strongest(detector)
    assert (finding.label, finding.score) == (label, 0.9)


def test_a_failed_detector_fails_only_the_interests_that_need_it():
    broken = SimpleNamespace(labels={"A": None}, detect=lambda *_: [Detection("A", float("nan"), "broken")])
    whole = SimpleNamespace(labels={"B": None}, detect=lambda *_: [Detection("B", 0.2, "whole")])
    interests = [Interest("detector", frozenset(labels)) for labels in ("A", "B", "AB")]
    found = Inspector([broken, whole], None).inspect(FRAME, interests)
    assert [found[interest].failed for interest in interests] == [True, False, True]
