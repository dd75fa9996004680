import os
from contextlib import closing

import pytest

import filterd  # noqa: F401  (switches off the libraries' telemetry before any test imports them)
from filterd.archive.store import ArchiveStore
from tests.support.daemon import NO_SHEDDING, Filterd
from tests.support.footage import with_faces, write_video
from tests.support.namespaces import NO_NAMESPACES
from tests.support.servers import MediaMtx, Mosquitto

_IN_REAL_TIME = ("cluster", "daemon", "demo", "faults", "iptv", "proxy", "web")
_WEBRTC_SAFE = {"preset": "veryfast", "profile": "baseline", "g": "15"}
Filterd.tuning = NO_SHEDDING
pytest_plugins = ["tests.support.timeouts"]


def pytest_addoption(parser):
    parser.addoption(
        "--full", action="store_true", help="also the slow tests, and faults that last as in life"
    )


def pytest_collection_modifyitems(config, items):
    """Spreads the files that wait for video among those that compute, and ends the run with the latter."""
    if not config.getoption("full"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]
    paths = list(dict.fromkeys(item.path for item in items))
    waiting = [path for path in paths if path.parent.name in _IN_REAL_TIME]
    computing = [path for path in paths if path not in waiting]
    places = {path: 0.75 * index / len(waiting) for index, path in enumerate(waiting)}
    places |= {path: index / len(computing) for index, path in enumerate(computing)}
    items.sort(key=lambda item: places[item.path])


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


@pytest.fixture(scope="session")
def insert(tmp_path_factory):
    """Eight seconds, with the face from 4 s to 5 s."""
    path = tmp_path_factory.mktemp("footage") / "insert.mp4"
    return write_video(path, with_faces(8, [(4, 5)]), options=_WEBRTC_SAFE)


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("footage") / "clean.mp4", with_faces(3, []))


@pytest.fixture
def store(tmp_path):
    with closing(ArchiveStore(tmp_path)) as opened, opened.reading():
        yield opened


@pytest.fixture(autouse=True)
def _one_core(monkeypatch):
    """A command that runs within a test's process must not leave its share of the cores to later tests."""
    monkeypatch.setattr("filterd.processes.cores._own", 1)
