import os

import pytest

import filterd  # noqa: F401  (switches off the libraries' telemetry before any test imports them)
from tests.support.namespaces import NO_NAMESPACES
from tests.support.servers import MediaMtx, Mosquitto


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    skipped = report.skipped and not hasattr(report, "wasxfail")
    # Installing programs mends every other skip, but a container may forbid namespaces.
    if skipped and os.environ.get("CI") == "true" and NO_NAMESPACES not in report.longrepr[2]:
        report.outcome = "failed"
        report.longrepr = f"With CI=true nothing may be skipped. {report.longrepr[2]}"
    return report


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path) as server:
        yield server


@pytest.fixture
def mediamtx(tmp_path):
    with MediaMtx(tmp_path) as server:
        yield server
