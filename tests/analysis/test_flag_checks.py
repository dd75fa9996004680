"""The rules around the person check, with a scripted detector and scripted answers."""

from concurrent.futures import Future
from types import SimpleNamespace

import numpy as np
import pytest

from filterd.analysis.costs import StageCosts
from filterd.analysis.flag_checks import ANSWER_WITHIN_S
from filterd.analysis.inspector import Inspector
from filterd.analysis.labels import label_kind
from filterd.analysis.observer import Observer
from filterd.analysis.score_sum import REACH_S
from filterd.core.errors import ModelError
from filterd.core.events import Verdict
from filterd.core.picture import Box
from filterd.engine.analyzer import Analyzer
from filterd.inference.detector import NUDENET_LABELS, Detection
from filterd.policy.policy import compile_policy
from filterd.policy.settings import PolicySettings
from tests.support.engines import NOON
from tests.support.footage import pictures, scenery

FPS, FIRST = 30, 90
LEFT, RIGHT = Box(0.1, 0.1, 0.3, 0.4), Box(0.6, 0.1, 0.8, 0.4)
WEAK = [("BUTTOCKS_EXPOSED", 0.6, LEFT)]


def judged(hits_at, answer_at=lambda _: True, delay=0, sensitivity="normal", frame_at=None, count=180):
    """Returns the first block and the number of questions. From frame `FIRST` on there is another picture.

    `hits_at` and `answer_at` take a frame's number. An answer comes `delay` frames after its question.
    """
    questions = []

    def settle():
        for asked, future in questions:
            if number >= asked + delay and not future.done():
                answer = answer_at(asked)
                (future.set_exception if isinstance(answer, Exception) else future.set_result)(answer)

    def ask(_views):
        questions.append((number, future := Future()))
        settle()
        return future

    def detect(_pixels, wanted, _memo):
        hits = hits_at(number) if number >= FIRST else []
        return [Detection(label, score, "m", box) for label, score, box in hits if label in wanted]

    detector = SimpleNamespace(labels=NUDENET_LABELS, locates=False, detect=detect)
    kinds = [label_kind(Inspector([detector]), ask)]
    policy = compile_policy("p", PolicySettings(block=("explicit", "FACE_MALE")), sensitivity, kinds)
    analyzer, events = Analyzer(Observer(kinds, StageCosts()), policy), []
    frame_at = frame_at or (lambda _: 255 - scenery(0))
    frames = (frame_at(n) if n >= FIRST else scenery(0) for n in range(count))
    for number, picture in enumerate(pictures(frames)):  # noqa: B007
        settle()
        events += analyzer.feed(picture, NOON)
        assert picture.position_s - analyzer.judge.judged_until <= REACH_S + 1e-9
    events += analyzer.finish()
    blocks = (event for event in events if isinstance(event, Verdict) and event.verdict == "block")
    return next(blocks, None), len(questions)


@pytest.mark.parametrize("delay", [0, 10, 30])
def test_a_cleared_flag_does_not_block_and_is_asked_about_twice_a_second(delay):
    block, questions = judged(lambda n: WEAK * (n < 150), delay=delay, count=200)
    assert block is None
    assert 3 <= questions <= 5


@pytest.mark.parametrize("answer", [False, ModelError("no model")])
@pytest.mark.parametrize("delay", [0, 10, 1000])
def test_a_flag_that_is_upheld_unanswered_or_late_blocks_from_its_first_frame(answer, delay):
    block, _ = judged(lambda _: WEAK, lambda _: answer, delay)
    assert block.since <= FIRST / FPS
    assert block.position <= FIRST / FPS + min(delay / FPS, ANSWER_WITHIN_S) + 0.1


def test_a_late_answer_clears_nothing():
    block, _ = judged(lambda _: WEAK, delay=round(ANSWER_WITHIN_S * FPS) + 3)
    assert block.since <= FIRST / FPS


def test_a_flag_whose_question_is_open_when_the_video_ends_stands():
    assert judged(lambda _: WEAK, delay=20, count=FIRST + 10)[0]


@pytest.mark.parametrize(
    "hits",
    [
        [("BUTTOCKS_EXPOSED", 0.75, LEFT)],
        [*WEAK, ("ANUS_EXPOSED", 0.3, LEFT)],
        [*WEAK, ("BUTTOCKS_EXPOSED", 0.3, RIGHT)],
        [*WEAK, ("BELLY_EXPOSED", 0.3, RIGHT)],
        [*WEAK, ("ARMPITS_EXPOSED", 0.3, RIGHT)],
        [("BUTTOCKS_EXPOSED", 0.6, None)],
        [("BUTTOCKS_EXPOSED", float("nan"), None)],
        [("FACE_MALE", 0.6, LEFT)],
    ],
)
def test_what_the_check_may_never_touch_is_not_asked_about(hits):
    block, questions = judged(lambda _: hits)
    assert (bool(block), questions) == (True, 0)


def test_it_is_off_at_high_sensitivity():
    block, questions = judged(lambda _: WEAK, sensitivity="high")
    assert (bool(block), questions) == (True, 0)


def test_a_face_beside_the_flag_makes_no_difference():
    assert judged(lambda _: [*WEAK, ("FACE_FEMALE", 0.9, RIGHT)])[0] is None


def test_a_certain_look_waits_for_no_open_question():
    block, _ = judged(lambda n: [("BUTTOCKS_EXPOSED", 0.6 if n < FIRST + 5 else 0.8, LEFT)], delay=30)
    assert block.position == pytest.approx((FIRST + 5) / FPS)


@pytest.mark.parametrize("delay", [0, 10])
@pytest.mark.parametrize("change", ["cut", "place", "nothing"])
def test_what_follows_a_cleared_thing_is_blocked_from_its_first_frame(change, delay):
    at = FIRST + 20
    block, _ = judged(
        lambda n: [("BUTTOCKS_EXPOSED", 0.6, RIGHT if change == "place" and n >= at else LEFT)],
        lambda n: n < at,
        delay,
        frame_at=lambda n: scenery(0) if change == "cut" and n >= at else 255 - scenery(0),
    )
    assert block.since <= at / FPS
    assert block.position <= (at + delay) / FPS + (0.9 if change == "nothing" else 0.35)


def test_flags_beyond_the_ration_of_questions_stand():
    levels = np.random.default_rng(1).permutation(np.tile([0, 90, 170, 255], 50))
    block, questions = judged(lambda _: WEAK, frame_at=lambda n: np.full((180, 320, 3), levels[n], np.uint8))
    assert block
    assert questions <= 6
