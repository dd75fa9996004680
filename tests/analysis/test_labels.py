from types import SimpleNamespace

import pytest

from filterd.analysis.labels import Inspector
from filterd.core.picture import Box
from filterd.inference.detector import Detection

DOG, PERSON = Box(0, 0, 0.5, 1), Box(0.5, 0, 1, 1)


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
    detector = SimpleNamespace(labels={"BAD": None}, detect=lambda view, wanted: found)
    doubt = SimpleNamespace(not_a_person=lambda view, box: box == DOG)
    cause = Inspector([detector], {"BAD": "explicit"}, doubt, 0.43).inspect(None)
    assert (cause and cause.score) == score


@pytest.mark.parametrize(("score", "reason"), [(0.5, "BARE"), (0.4, "revealing")])
def test_a_stronger_finding_hides_no_graver_one(score, reason):
    found = [Detection("BELLY", 0.9, "m"), Detection("BARE", score, "m")]
    detector = SimpleNamespace(labels={"BELLY": "revealing", "BARE": "explicit"}, detect=lambda *_: found)
    cause = Inspector([detector], {"BELLY": "revealing", "BARE": "BARE"}, None, 0.43).inspect(None)
    assert (cause.reason, cause.score) == (reason, 0.9)
