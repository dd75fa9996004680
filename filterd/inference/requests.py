"""Requests to SigLIP or Whisper, which are answered at once or while the video goes on."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import ContextVar
from enum import IntEnum
from threading import BoundedSemaphore

from filterd.core.errors import ModelError
from filterd.inference.siglip import VectorSource

_MOST_OPEN = 8  # of each priority
_WAITED_S = 1.0

IS_BACKLOG = ContextVar("is_backlog", default=False)
"""Whether this thread's video is judged at full speed. Its deadlines would then pass before any answer."""


class Priority(IntEnum):
    """What waits for an answer: a flag, a topic or a genre rule, or only a report. The lowest goes first."""

    FLAG = 0
    RULE = 1
    REPORT = 2


class Requests[S = VectorSource]:
    """Does each job before `submit` returns, for video that can wait. A job may fail with ModelError."""

    def __init__(self, source_for: Callable[[Priority], S]) -> None:
        self._source_for = source_for

    def submit[T](self, job: Callable[[S], T], priority: Priority) -> Future[T]:
        answer: Future[T] = Future()
        try:
            answer.set_result(job(self._source_for(priority)))
        except ModelError as error:
            answer.set_exception(error)
        return answer


class BackgroundRequests[S = VectorSource](Requests[S]):
    """Does the jobs on other threads, so that live video goes on being decoded and looked at.

    A backlog waits a while for those that a verdict depends on.
    """

    def __init__(self, source_for: Callable[[Priority], S]) -> None:
        super().__init__(source_for)
        self._threads = ThreadPoolExecutor(_MOST_OPEN * len(Priority))
        self._room = [BoundedSemaphore(_MOST_OPEN) for _ in Priority]

    def submit[T](self, job: Callable[[S], T], priority: Priority) -> Future[T]:
        if self._room[priority].acquire(blocking=False):
            answer = self._threads.submit(job, self._source_for(priority))
            answer.add_done_callback(lambda _: self._room[priority].release())
            if IS_BACKLOG.get() and priority is not Priority.REPORT:
                wait([answer], _WAITED_S)
        else:
            (answer := Future()).set_exception(ModelError("too many requests are open"))
        return answer


def has_failed[T](answer: Future[T]) -> bool:
    return answer.done() and answer.exception() is not None


def result_of[T](answer: Future[T]) -> T | None:
    """Returns the answer if it has come, without waiting."""
    return answer.result() if answer.done() and not has_failed(answer) else None
