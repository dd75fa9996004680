import random
from datetime import UTC, datetime
from itertools import groupby, pairwise

import cv2
import numpy as np
import pytest

from filterd.analysis.evidence import SHED_OPTIONAL_LOOKS
from filterd.analysis.local_change import LocalChange
from filterd.core.errors import ConfigError, ModelError
from filterd.core.events import Episode, Genre, Shot, Verdict
from filterd.core.picture import ArrayPicture, resize
from tests.support.engines import FACE_LABELS, NOON, engine, faces_engine, run
from tests.support.footage import face, pictures, scenery, with_faces


def verdicts(events):
    return [event for event in events if isinstance(event, Verdict)]


def changes(events):
    """Without the blocks that are announced again because their score rose."""
    return [next(same) for _, same in groupby(verdicts(events), lambda verdict: verdict.verdict)]


def altered(kind, frames, first, count):
    for number, frame in enumerate(frames):
        inserted = first <= number < first + count
        if inserted and kind == "faded":
            weight = min(1, (number - first + 1) / (count / 2))
            frame = cv2.addWeighted(frame, weight, scenery(number), 1 - weight, 0)
        elif inserted and kind == "inset":
            frame = scenery(number)
            frame[80:170, 150:310] = resize(face(), 160, 90)
        elif kind == "grey":
            frame = cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        elif kind == "dim":
            frame = cv2.convertScaleAbs(frame, alpha=0.35)
        elif kind == "bordered":
            frame = cv2.copyMakeBorder(frame, 90, 90, 160, 160, cv2.BORDER_CONSTANT)
        yield frame


@pytest.mark.parametrize("kind", ["plain", "grey", "dim", "bordered", "faded", "inset"])
@pytest.mark.parametrize("count", [4, 25])
def test_a_short_insert_is_blocked_whole_with_little_overshoot(kind, count):
    first = random.Random(f"{kind}{count}").randrange(35, 75)
    start, end = first / 30, (first + count) / 30
    frames = altered(kind, with_faces(5.5, [(start, end)]), first, count)
    said = changes(run(faces_engine().analyzer("faces"), pictures(frames)))
    assert [verdict.verdict for verdict in said] == ["allow", "block", "allow"]
    assert start - 1.5 <= said[1].since <= start
    assert end <= said[2].since <= end + 1.5
    assert kind == "faded" or said[1].position <= start + 0.1


def test_a_block_says_why():
    (block,) = verdicts(run(faces_engine().analyzer("faces"), pictures([face()])))
    assert (block.label, block.model, block.policy) == ("FACE_FEMALE", "nudenet-320n", "faces")
    assert block.score > block.threshold > 0


@pytest.mark.parametrize("fps", [4, 25, 60])
def test_there_is_a_look_every_second_even_in_the_dark_and_under_overload(fps):
    analyzer = faces_engine().analyzer("faces")
    analyzer.context.shed = SHED_OPTIONAL_LOOKS
    looked = []
    for picture in pictures([np.zeros((90, 160, 3), np.uint8)] * (4 * fps + 1), fps):
        analyzer.feed(picture, NOON)
        looked += [picture.position_s] * (analyzer.context.looks - len(looked))
    assert looked == pytest.approx([0, 0.5, 1.5, 2.5, 3.5], abs=0.03)


def test_skin_adds_looks():
    analyzer = faces_engine().analyzer("faces")
    run(analyzer, pictures([np.full((90, 160, 3), (220, 170, 140), np.uint8)] * 61))
    assert analyzer.context.looks == 5


@pytest.mark.parametrize("block", [FACE_LABELS, [*FACE_LABELS, "revealing", "genre:tennis"]])
def test_judged_until_advances_within_the_delay_and_its_past_is_final(block):
    analyzer = engine("p", policies={"p": {"block": block}}).analyzer("p")
    final, reached, events = {}, [], []
    for picture in pictures(with_faces(13, [(2.1, 2.3), (7, 9)])):
        events += analyzer.feed(picture, NOON)
        reached.append(analyzer.judge.judged_until)
        assert 0 <= picture.position_s - analyzer.judge.judged_until <= analyzer.judge.policy.delay_s
        for number in range(len(final), int(analyzer.judge.judged_until * 30)):
            final[number] = analyzer.judge.reason_at(number / 30)
    events += analyzer.finish()
    assert reached == sorted(reached)
    assert analyzer.judge.judged_until == pytest.approx(13)
    assert final == {number: analyzer.judge.reason_at(number / 30) for number in final}
    assert all(final[number] for number in (*range(63, 69), *range(210, 240)))
    for kind in (Episode, Genre, Shot):
        stretches = [event for event in events if isinstance(event, kind)]
        assert (stretches[0].start, stretches[-1].end) == (0, pytest.approx(13))
        assert all(later.start <= earlier.end + 1e-6 for earlier, later in pairwise(stretches))


@pytest.mark.parametrize(("unjudged", "reason"), [("block", "unjudged"), ("allow", None)])
def test_lost_pictures_are_unjudged(unjudged, reason):
    analyzer = engine("p", policies={"p": {"unjudged": unjudged}}).analyzer("p")
    for picture in pictures(with_faces(1.5, [])):
        analyzer.feed(picture, NOON)
    assert [verdict.reason for verdict in verdicts(analyzer.interrupt())] == [reason] * bool(reason)
    run(analyzer, (ArrayPicture(5 + n / 30, scenery(n)) for n in range(30)))
    assert [analyzer.judge.reason_at(t) for t in (1.4, 1.5, 4.9, 5)] == [None, reason, reason, None]


def test_the_last_frame_is_looked_at(monkeypatch):
    """The face fades in too gently, and too late, for any other look."""
    monkeypatch.setattr(LocalChange, "step", lambda *_: [])
    analyzer = faces_engine().analyzer("faces")
    blurred = [cv2.GaussianBlur(face(), (0, 0), sigma) for sigma in np.linspace(14, 0.1, 12)]
    analyzer.context.shed = SHED_OPTIONAL_LOOKS
    (block,) = verdicts(run(analyzer, pictures(blurred)))
    assert (block.verdict, block.position) == ("block", pytest.approx(11 / 30))


def test_a_schedule_blocks_by_genre_and_never_lifts_the_detectors_block():
    evening = {"allow_only": ["genre:tennis"], "from": "19:00", "to": "07:00"}
    judge = engine("p", policies={"p": {"block": FACE_LABELS, "rules": [evening], "timezone": "Asia/Tokyo"}})
    seen = {}
    for hour in (3, 12):
        analyzer = judge.analyzer("p")
        run(analyzer, pictures(with_faces(5, [(4, 5)])), datetime(2027, 1, 4, hour, tzinfo=UTC))
        seen[hour] = [(analyzer.judge.reason_at(t) or "").partition(":")[0] for t in (0, 4.5)]
    assert seen == {3: ["", "FACE_FEMALE"], 12: ["genre", "FACE_FEMALE"]}


@pytest.mark.parametrize(
    ("word", "meant"), [("explict", "explicit"), ("genre:comercial", "genre:commercial")]
)
def test_a_word_that_no_model_gives_is_refused(word, meant):
    with pytest.raises(ConfigError, match=f"did you mean {meant}"):
        engine("p", policies={"p": {"block": [word]}})


def test_without_the_embedding_only_policies_that_need_it_are_refused(tmp_path):
    offline = {"models": {"dir": tmp_path}, "policies": {"no-ads": {"block": ["genre:commercial"]}}}
    judge = engine(**offline)
    events = run(judge.analyzer("default"), pictures(with_faces(1, [])))
    assert [verdict.verdict for verdict in verdicts(events)] == ["allow"]
    assert any(isinstance(event, Genre) for event in events)
    assert "is missing" in judge.models.warnings[0]
    for policy in ("strict", "no-ads"):
        with pytest.raises(ModelError, match=f"policy {policy} needs the embedding model.*is missing"):
            engine(policy, **offline)
