"""Decides which flags the person check is asked about, and which may share an answer."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass

import cv2

from filterd.analysis.inspector import Inspector
from filterd.analysis.observations import Interest
from filterd.analysis.sampler import Frame
from filterd.analysis.score_sum import CERTAIN, THRESHOLDS
from filterd.classify.person_check import views_around
from filterd.core.picture import Box, Image
from filterd.inference.detector import Detection

ANSWER_WITHIN_S = 1.2
_SHARED_S = 0.5
_PATCH = (12, 12)
_ALIKE = 24.0  # mean difference of two patches, in levels
_CHECKS_PER_S = 2.0
_CHECKS_SAVED = 4

Ask = Callable[[Sequence[Image]], Future[bool]]
"""Starts the person check on the views of a flag. Its result is true if they are all clearly harmless."""


@dataclass(slots=True)
class FlagCheck:
    """One question to the person check. `cleared` is None while it is open, and then never changes."""

    position_s: float
    box: Box
    patch: Image
    answer: Future[bool]
    cleared: bool | None = None


class FlagChecks:
    """The questions about one unbroken run of pictures.

    A flag shares the answer about one just before it, if it is in the same shot and place and looks the same.
    Questions are rationed by the stream's own time, so that a recording gets the verdicts that it would live.
    `outcomes` counts them as `cleared`, `upheld` or `unanswered`.
    """

    def __init__(self, ask: Ask, outcomes: Counter[str]) -> None:
        self._ask, self._outcomes = ask, outcomes
        self._open: list[FlagCheck] = []
        self._in_shot: deque[FlagCheck] = deque(maxlen=_CHECKS_SAVED)
        self._allowance, self._allowance_s = float(_CHECKS_SAVED), -math.inf

    def new_shot(self) -> None:
        self._in_shot.clear()

    def check(self, frame: Frame, box: Box) -> FlagCheck | None:
        """Returns the question that decides on this flag, or None if too many were asked and it stands."""
        position_s, patch = frame.position_s, frame.picture.part(box, *_PATCH)
        for earlier in reversed(self._in_shot):
            near = abs(position_s - earlier.position_s) <= _SHARED_S and box.overlaps(earlier.box)
            if near and cv2.norm(patch, earlier.patch, cv2.NORM_L1) <= _ALIKE * patch.size:
                return earlier
        gained = _CHECKS_PER_S * max(position_s - self._allowance_s, 0)
        self._allowance = min(self._allowance + gained, _CHECKS_SAVED)
        self._allowance_s = max(self._allowance_s, position_s)
        if self._allowance < 1:
            return None
        self._allowance -= 1
        check = FlagCheck(position_s, box, patch, self._ask(views_around(frame.picture, box, frame.content)))
        self._in_shot.append(check)
        self._open.append(check)
        self.collect(position_s)
        return check

    def collect(self, position_s: float) -> None:
        """Takes the answers that have come, and gives up on those that are late at this position."""
        for check in self._open:
            answered = check.answer.done() and not check.answer.exception()
            if check.answer.done() or position_s > check.position_s + ANSWER_WITHIN_S:
                check.answer.cancel()
                check.cleared = answered and check.answer.result()
                self._outcomes["cleared" if check.cleared else "upheld" if answered else "unanswered"] += 1
        self._open = [check for check in self._open if check.cleared is None]


def may_be_checked(interest: Interest, inspector: Inspector) -> bool:
    """Returns whether the person check has a say in any of the interest's labels."""
    return interest.sensitivity != "high" and any(inspector.labels.get(label) for label in interest.labels)


def doubtful_flag(hits: Iterable[Detection], interest: Interest, inspector: Inspector) -> Detection | None:
    """Returns the one flag that the person check may drop, if all that the look flagged is that one thing."""
    flag = THRESHOLDS[interest.sensitivity].flag
    flags = [hit for hit in hits if hit.label in interest.labels and not hit.score <= flag]
    if not flags or not may_be_checked(interest, inspector):
        return None
    top = max(flags, key=lambda hit: hit.score)
    return top if top.score < CERTAIN and inspector.labels[top.label] and _all_the_same(top, flags) else None


def stands_alone(flag: Detection, hits: Iterable[Detection], inspector: Inspector) -> bool:
    """Returns whether there is no other sign of a bare trunk among the hits, even below a flag's score."""
    least = THRESHOLDS["normal"].clean
    return _all_the_same(flag, [h for h in hits if h.label in inspector.trunk_labels and not h.score < least])


def _all_the_same(flag: Detection, hits: Iterable[Detection]) -> bool:
    box = flag.box
    return all(
        box and hit.box and hit.label == flag.label and box.overlaps(hit.box) and math.isfinite(hit.score)
        for hit in hits
    )
