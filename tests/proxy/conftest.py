import pytest

from tests.support.numbered import Clip
from tests.support.school import FILM, LIBRARY, Mitmproxy, Site, Squid, package, school_filterd


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site")) as site:
        FILM.write(site.folder / "face.mp4")
        Clip(20, fps=10, audio=("aac",)).write(site.folder / "clean.mp4")
        package(site.folder / "face.mp4", site.folder / "tv", "ts", 2)
        yield site


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    policies = {"lenient": {"block": ["explicit"], "unjudged": "allow"}}
    clients = [{"policy": "lenient", "groups": ["Staff"], "subnets": [LIBRARY]}]
    folder = tmp_path_factory.mktemp("daemon")
    with school_filterd(folder, policies, clients=clients, bypass_hosts=["localhost"], max_mb=1) as daemon:
        yield daemon
        assert "Traceback" not in daemon.output


@pytest.fixture(scope="module")
def squid(site, daemon):
    with Squid(site, daemon.icap_port) as squid:
        yield squid


@pytest.fixture(scope="module")
def mitmproxy(site, daemon, tmp_path_factory):
    with Mitmproxy(site, daemon.icap_port, tmp_path_factory.mktemp("mitmproxy"), max_mb=1) as mitmproxy:
        yield mitmproxy
        assert "Traceback" not in mitmproxy.output


@pytest.fixture(params=["squid", "mitmproxy"])
def front(request):
    return request.getfixturevalue(request.param)
