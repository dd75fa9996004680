import os

import pytest

import filterd  # noqa: F401  (switches off the libraries' telemetry before any test imports them)
from tests.support.servers import MediaMtx, Mosquitto


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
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
