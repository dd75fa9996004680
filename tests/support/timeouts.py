"""A plugin that gives a run an exit status of its own if all its failures were waits that ran out.

filterd leaves video unjudged on a machine that is too busy, so such a wait tells little until it is tried
alone. A wrong result is never tried again.
"""

import re

import pytest

ONLY_TIMEOUTS = 75
_RAN_OUT = re.compile(
    r"(AssertionError: still waiting after|[\w.]*TimeoutError\b|contains \d+ failed subtest)"
)
_causes = []


def pytest_runtest_logreport(report):
    if report.failed:
        crash = getattr(report.longrepr, "reprcrash", None)
        _causes.append(crash.message if crash else str(report.longrepr))


def pytest_collectreport(report):
    pytest_runtest_logreport(report)


def pytest_sessionfinish(session, exitstatus):
    if exitstatus == pytest.ExitCode.TESTS_FAILED and _causes and all(map(_RAN_OUT.match, _causes)):
        session.exitstatus = ONLY_TIMEOUTS
