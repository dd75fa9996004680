"""A household on the real daemon, with a provider that allows one connection."""

import io
import json
import re
import threading
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPException

import pytest

from filterd.iptv.m3u import read_m3u
from tests.support.daemon import FACES, Filterd, Subscriber
from tests.support.numbered import Clip, numbers, watch
from tests.support.provider import PASSWORD, IptvProvider
from tests.support.servers import wait_for

FILM = Clip(900, (range(50, 60),), gop=10, fps=10, size=(256, 144))
CHANNEL = "tv.uk-channel-0"
PROFILES = {
    "ana": {
        "token": "ana",
        "policy": "faces",
        "playlists": ["tv"],
        "groups": ["Group 0"],
        "streams": ["door"],
    },
    "ben": {"token": "ben"},
    "cy": {"token": "cy", "policy": "faces"},
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    with IptvProvider([FILM.write(folder / "film.ts")] * 2) as provider:
        playlists = {name: {"url": provider.playlist_url, "max_active": 1} for name in ("tv", "adults")}
        streams = {name: {"url": "whip:"} for name in ("door", "bedroom")}
        with Filterd(folder, streams, playlists=playlists, profiles=PROFILES, policies=FACES) as daemon:
            daemon.provider, file = provider, daemon.config.read_bytes()
            yield daemon
            assert daemon.config.read_bytes() == file
            assert "Traceback" not in daemon.output


def ask(daemon, line, token="admin", **body):
    method, path = line.split()
    return daemon.get(
        f"{path}{'&' if '?' in path else '?'}token={token}",
        method,
        json.dumps(body).encode() if body or method == "PUT" else None,
    )


class Screen:
    def __init__(self, reply):
        self._received = bytearray()
        self.reading = threading.Thread(target=self._read, args=(reply,), daemon=True)
        self.is_on = True
        self.reading.start()

    def _read(self, reply):
        with reply, suppress(OSError, HTTPException):
            while self.is_on and (piece := reply.read1()):
                self._received += piece

    @property
    def seen(self):
        return watch(io.BytesIO(bytes(self._received)))[:-3] if len(self._received) > 20_000 else []

    @property
    def shown(self):
        return numbers(self.seen)


@contextmanager
def watching(daemon, token):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    screen = Screen(direct.open(f"{daemon.url}/live/{CHANNEL}.ts?token={token}", timeout=60))
    yield screen
    screen.is_on = False
    screen.reading.join()


def slowly(condition):
    return wait_for(lambda: threading.Event().wait(0.5) or condition())


def test_three_profiles_share_a_connection_and_each_gets_its_own_frames(home):
    with Subscriber(home.mqtt_port) as heard, ExitStack() as stack:
        ana, ben, cy = (stack.enter_context(watching(home, name)) for name in PROFILES)
        slowly(lambda: all(max(each.shown, default=0) > 90 for each in (ana, ben, cy)))
        assert FILM.inserted <= set(ben.shown)
        assert not FILM.inserted & {*ana.shown, *cy.shown}
        assert ask(home, "GET /live/adults.uk-channel-1.ts", "ben")[0] == 503
        assert home.provider.most_at_once == 1

        assert ask(home, "POST /v1/profiles/cy/pause")[0] == 200
        paused_at = max(ana.shown)
        slowly(lambda: max(ana.shown) > paused_at + 40)
        assert max(cy.shown) < paused_at + 20
        assert ask(home, "POST /v1/profiles/cy/time", duration_s=60)[0] == 200
        slowly(lambda: max(cy.shown) > paused_at + 40)

        assert ask(home, "PUT /v1/settings/profiles/ben", playlists=["adults"])[0] == 204
        wait_for(lambda: not ben.reading.is_alive())
        assert ask(home, "DELETE /v1/settings/profiles/ben")[0] == 204
        assert ana.reading.is_alive()

    def blocked(topic):
        return {each["reason"][:4] for each in heard.events(f"filterd/{topic}/events", "verdict")} - {
            "unju",
            "clea",
        }

    assert [blocked(each) for each in (CHANNEL, "profiles/ana", "profiles/ben")] == [set(), {"FACE"}, set()]
    assert "paused" in [each["state"] for each in heard.events("filterd/profiles/cy/events", "profile")]
    state = json.loads(ask(home, "GET /v1/profiles")[1])["profiles"][0]
    assert (
        5
        < state["watched_s"]
        == pytest.approx(sum(sum(day.values()) for day in state["days"].values()), abs=3)
    )
    wait_for(lambda: re.search(f"{CHANNEL},block,FACE_.*,ana", ask(home, "GET /v1/history.csv")[1]))


def test_a_profile_is_offered_only_its_own_channels_under_its_own_token(home):
    header, channels = read_m3u(ask(home, "GET /live/tv.m3u", "ana")[1].encode())
    assert [channel.url for channel in channels] == [f"{home.url}/live/{CHANNEL}.ts?token=ana"]
    assert channels[0].attributes["tvg-logo"].endswith("token=ana")
    assert re.findall(r'id="(.*?)"', home.get(header["url-tvg"].removeprefix(home.url))[1]) == ["c0.uk"]
    assert json.loads(ask(home, "GET /v1/streams", "ana")[1])["streams"] == [{"name": "door"}]
    assert json.loads(ask(home, "GET /v1/session", "ana")[1]) == {"role": "profile", "video_token": "ana"}


@pytest.mark.parametrize(
    "stream", ["bedroom", "tv.uk-channel-1", "adults.uk-channel-0", "tv.uk-channel-1~1", "TV.uk-channel-0"]
)
def test_no_address_takes_a_profile_to_a_stream_that_is_not_its_own(home, stream):
    absent = ask(home, "GET /live/absent.ts", "ana")
    for path in (".ts", "/index.m3u8", "/index.m3u8?viewer=0123456789abcdef", "/0.ts", ".ts?profile=ben"):
        assert ask(home, f"GET /live/{stream}{path}", "ana") == absent
    assert absent[0] == ask(home, f"GET /live/{stream}/logo", "ana")[0] == 404


def test_a_profiles_token_opens_nothing_else(home):
    for path in ("adults.m3u", "adults/guide/0.xml"):
        assert ask(home, f"GET /live/{path}", "ana")[0] == 404
    for line in (
        *(f"GET /v1/{path}" for path in ("events", "events/live", "history", "profiles", "settings")),
        *(f"GET /v1/streams/door/{path}" for path in ("verdict", "override")),
        *("POST /v1/profiles/ana/time", "DELETE /v1/profiles/ana/pause", "DELETE /v1/profiles/ana/token"),
        *("PUT /v1/settings/profiles/ana", "PUT /v1/streams/door/policy", "POST /whip/door"),
    ):
        assert ask(home, line, "ana")[0] == 401, line
        assert "profiles" not in line or ask(home, line, "view")[0] == 401, line


def test_a_made_token_can_be_replaced_and_goes_with_its_profile(home):
    def token():
        settings = ask(home, "GET /v1/settings")[1]
        assert PASSWORD not in settings
        return json.loads(settings)["profiles"][-1]["token"]

    ask(home, "PUT /v1/settings/profiles/di")
    tokens = [token()]
    for line in ("DELETE /v1/profiles/di/token", "DELETE /v1/settings/profiles/di"):
        assert ask(home, "GET /v1/session", tokens[-1])[0] == 200
        assert ask(home, line)[0] == 204
        assert ask(home, "GET /v1/session", tokens[-1])[0] == 401
        ask(home, "PUT /v1/settings/profiles/di")
        tokens.append(token())
    assert len(set(tokens)) == 3
    assert not any(each in home.output for each in tokens)


def test_an_edit_that_cannot_be_carried_out_changes_nothing(home):
    status, text = ask(home, "PUT /v1/settings/policies/faces", block=["explicid"])
    assert (status, "explicid" in text) == (400, True)
    assert "explicid" not in ask(home, "GET /v1/settings")[1]
    assert ask(home, "DELETE /v1/settings/policies/faces")[0] == 409
