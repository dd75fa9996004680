import threading
from contextvars import copy_context

import pytest

from filterd.inference import requests
from filterd.inference.requests import IS_BACKLOG, BackgroundRequests, Priority


@pytest.mark.parametrize(
    ("is_backlog", "priority", "waits"),
    [
        (True, Priority.FLAG, True),
        (True, Priority.RULE, True),
        (True, Priority.REPORT, False),
        (False, Priority.FLAG, False),
    ],
)
def test_only_a_backlog_waits_and_only_for_what_a_verdict_needs(monkeypatch, is_backlog, priority, waits):
    monkeypatch.setattr(requests, "_WAITED_S", 60)
    released = threading.Event()

    def submit():
        IS_BACKLOG.set(is_backlog)
        return BackgroundRequests(str).submit(lambda _: released.wait(0.2 if waits else 60), priority)

    is_done = copy_context().run(submit).done()
    released.set()
    assert is_done == waits
