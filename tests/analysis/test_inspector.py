from types import SimpleNamespace

import pytest

from filterd.analysis.inspector import Inspector
from filterd.analysis.observations import Interest
from filterd.core.picture import Box
from filterd.inference.detector import Detection

FRAME = SimpleNamespace(view=None, memo={}, content=Box())


def strongest(detector):
    inspector = Inspector([detector])
    return inspector.strongest(
        inspector.detect(FRAME, detector.labels), Interest("detector", frozenset(detector.labels))
    )


def test_a_box_in_a_part_is_placed_in_the_whole_picture():
    found = [Detection("A", 0.5, "m", Box(0.5, 0, 1, 0.5))]
    detector = SimpleNamespace(labels={"A": None}, locates=True, detect=lambda *_: found)
    (hit,) = Inspector([detector]).detect_in(Box(0.5, 0.5, 1, 1), None, ["A"])
    assert hit.box == Box(0.75, 0.5, 1, 0.75)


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
    inspector = Inspector([broken, whole])
    hits = inspector.detect(FRAME, "AB")
    assert [inspector.strongest(hits, interest).failed for interest in interests] == [True, False, True]
