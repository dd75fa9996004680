import pytest


def pytest_addoption(parser):
    parser.addoption("--fault", default="", help="only the faults whose names hold this")


@pytest.fixture
def full(request):
    return request.config.getoption("full")
