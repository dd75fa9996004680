import pytest


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="faults last and repeat as in life; takes minutes")
    parser.addoption("--fault", default="", help="only the faults whose names hold this")


@pytest.fixture
def full(request):
    return request.config.getoption("full")
