import asyncio
from contextlib import suppress
from unittest.mock import Mock

import aiohttp
import pytest

from filterd.config import HttpSettings, Listen
from filterd.core.errors import SourceError
from filterd.state.overrides import Overrides
from filterd.web import connection_limiter
from filterd.web.server import HttpApi, serving
from filterd.web.tokens import Tokens
from tests.support.states import MeteredStates

FRAGMENT = {"Content-Type": "application/trickle-ice-sdpfrag"}
SDP = {"Content-Type": "application/sdp"}


async def offer(_name, sdp):
    if sdp == "bad":
        raise SourceError("not an offer")
    return None if sdp == "early" else ("s1", "answer")


@pytest.fixture
def streams():
    return Mock(healthy=True, takes_whip=lambda name: name == "tv", offer=offer)


@pytest.fixture
def tokens(tmp_path):
    return Tokens(HttpSettings(view_token="v", publish_token="p", admin_token="a"), tmp_path)


@pytest.fixture
async def http(tmp_path, streams, tokens):
    states = MeteredStates()
    states.add("tv", "default", "block")
    async with (
        serving(
            HttpApi(states, states.metrics, streams, tokens, None, Overrides(tmp_path, states, print)),
            Listen("127.0.0.1", 0),
        ) as listen,
        aiohttp.ClientSession(f"http://{listen}") as session,
    ):
        yield session


@pytest.mark.parametrize(
    ("request_line", "headers", "body", "status"),
    [
        ("GET /healthz", {}, None, 200),
        ("GET /metrics", {}, None, 200),
        ("GET /metrics", {"X-Forwarded-For": "192.0.2.1"}, None, 401),
        ("GET /v1/streams/tv/verdict", {}, None, 401),
        ("GET /v1/streams/other/verdict", {}, None, 401),
        ("GET /v1/streams/tv/verdict?token=p", {}, None, 401),
        ("GET /v1/streams/tv/verdict?token=ü", {}, None, 401),
        ("GET /v1/streams/tv/verdict?token=v", {}, None, 403),
        ("GET /v1/streams/tv/verdict", {"Authorization": "bearer a"}, None, 403),
        ("GET /v1/streams/tv/verdict", {"Authorization": "Basic eDp2"}, None, 403),  # x:v
        ("GET /v1/streams/tv/verdict", {"Authorization": "Basic djp4"}, None, 401),  # v:x
        ("GET /v1/streams/tv/verdict?token=v", {"Authorization": "Basic ü"}, None, 403),
        ("GET /live/tv.m3u?token=v", {}, None, 404),
        ("GET /v1/streams/other/verdict?token=v", {}, None, 404),
        ("GET /live/tv.ts", {}, None, 401),
        ("HEAD /live/tv.ts?token=v", {}, None, 200),
        ("GET /live/radio.ts?token=v", {}, None, 404),
        ("GET /live/tv/index.m3u8?token=p", {}, None, 401),
        ("GET /live/tv/1.ts", {}, None, 401),
        ("OPTIONS /live/tv/index.m3u8", {}, None, 204),
        ("POST /v1/streams/tv/override?token=v", {}, '{"verdict": "allow", "duration_s": 60}', 401),
        ("POST /v1/streams/tv/override?token=a", {}, '{"verdict": "allow"}', 400),
        ("POST /v1/streams/tv/override?token=a", {}, '{"verdict": "block", "duration_s": 1e99}', 400),
        ("POST /v1/streams/tv/override?token=a", {}, "allow", 400),
        ("DELETE /v1/streams/tv/override?token=v", {}, None, 401),
        ("DELETE /v1/streams/tv/latch?token=v", {}, None, 401),
        ("OPTIONS /whip/tv", {}, None, 204),
        ("POST /whip/tv?token=v", SDP, "offer", 401),
        ("POST /whip/tv?token=p", SDP, "offer", 201),
        ("POST /whip/tv?token=p", SDP, "bad", 400),
        ("POST /whip/tv?token=p", SDP, "early", 503),
        ("POST /whip/tv?token=p", {}, "offer", 415),
        pytest.param("POST /whip/tv?token=p", SDP, "x" * 100_000, 413, id="large"),
        ("POST /whip/other?token=p", SDP, "offer", 404),
        ("GET /whip/tv?token=p", {}, None, 204),
        ("GET /whip/tv/s1?token=p", {}, None, 404),
        ("PATCH /whip/tv/s1", FRAGMENT, "a=candidate:1", 401),
        ("PATCH /whip/tv/s1?token=p", FRAGMENT, "a=candidate:1", 404),
        ("DELETE /whip/tv/s1", {}, None, 401),
        ("DELETE /whip/tv/s1?token=p", {}, None, 200),
    ],
)
async def test_status(http, request_line, headers, body, status):
    async with http.request(*request_line.split(), headers=headers, data=body) as reply:
        assert reply.status == status
        assert ("Access-Control-Allow-Origin" in reply.headers) == (
            "/whip/" in request_line or "/live/" in request_line
        )


@pytest.mark.parametrize(
    ("headers", "fragment", "status"),
    [
        (FRAGMENT | {"If-Match": '"s1"'}, "a=ice-ufrag:me\r\na=candidate:1", 204),
        (FRAGMENT | {"If-Match": "*"}, "a=candidate:1", 204),
        (FRAGMENT | {"If-Match": '"s0"'}, "a=candidate:1", 412),
        (FRAGMENT | {"If-Match": "*"}, "a=ice-ufrag:restarted", 422),
        (FRAGMENT, "hello", 400),
        (SDP, "a=candidate:1", 415),
    ],
)
async def test_a_whip_session_takes_candidates_and_no_restart(http, streams, headers, fragment, status):
    made = await http.post("/whip/tv?token=p", headers=SDP, data="a=ice-ufrag:me")
    assert (made.headers["ETag"], (await http.get(made.headers["Location"])).status) == ('"s1"', 204)
    assert (await http.patch(made.headers["Location"], headers=headers, data=fragment)).status == status
    assert streams.trickle.called == (status == 204)


async def test_a_revoked_token_ends_its_whip_session(http, streams, tokens, tmp_path):
    await http.post("/whip/tv?token=p", headers=SDP, data="offer")
    tokens.adopt(Tokens(HttpSettings(view_token="new", publish_token="p", admin_token="a"), tmp_path))
    streams.hang_up.assert_not_called()
    tokens.adopt(Tokens(HttpSettings(view_token="new", publish_token="other", admin_token="a"), tmp_path))
    streams.hang_up.assert_called_once_with("tv", "s1")


def test_tokens_are_made_once_for_their_owner_alone(tmp_path):
    def made():
        Tokens(HttpSettings(view_token="given"), tmp_path)
        return {path.name: (path.read_text(), path.stat().st_mode & 0o777) for path in tmp_path.glob("*/*")}

    first = made()
    assert made() == first
    assert {name: mode for name, (_, mode) in first.items()} == {"publish": 0o600, "admin": 0o600}
    assert first["publish"] != first["admin"]


async def test_each_token_has_a_rate_of_its_own(http, monkeypatch):
    monkeypatch.setattr(connection_limiter, "REQUESTS_PER_S", 0.01)
    monkeypatch.setattr(connection_limiter, "BURST_S", 250)
    replies = [await http.get(f"/metrics?token={token}") for token in "vvva"]
    assert [reply.status for reply in replies] == [200, 200, 429, 200]
    assert replies[2].headers["Retry-After"] == "1"


async def test_a_connection_past_the_limit_is_refused_until_another_closes(http, monkeypatch):
    monkeypatch.setattr(connection_limiter, "MAX_CONNECTIONS", 1)
    url = (await http.get("/healthz")).url.with_query(token="v")
    async with aiohttp.ClientSession() as first:
        assert (await first.get(url)).status == 200
        assert "limit of 1 connections" in await (await http.get(url)).text()
    async with asyncio.timeout(30):
        while (await http.get(url)).status != 200:
            pass


async def test_an_unfinished_request_is_not_waited_for(http, monkeypatch):
    url = (await http.get("/healthz")).url
    monkeypatch.setattr(connection_limiter, "IDLE_S", 0.05)
    reader, writer = await asyncio.open_connection(url.host, url.port)
    writer.write(b"GET /healthz HTTP/1.1\r\n")
    with suppress(ConnectionError):
        assert await asyncio.wait_for(reader.read(), 30) == b""
    writer.close()
