"""The limits of docs/reference/limits.md, met by a real daemon that has little memory to spare."""

import http.client
import os
import re
import resource
import select
import signal
import socket
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest

from filterd.web import connection_limiter
from filterd.web.event_feed import MAX_FOLLOWERS
from filterd.web.live import MAX_VIEWERS
from filterd.web.search import MAX_UPLOAD_BYTES
from tests.support.daemon import Filterd
from tests.support.servers import free_port, wait_for

SPARE_BYTES = 200 << 20


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    port = free_port()
    proxy = {"listen": f"127.0.0.1:{port}", "token": "proxy"}
    with Filterd(tmp_path_factory.mktemp("limits"), {"tv": {"url": "whip:"}}, proxy=proxy) as daemon:
        daemon.icap_port = port
        wait_for(lambda: '"idle"' in daemon.get("/v1/streams?token=view")[1])
        assert daemon.get("/live/tv/index.m3u8?token=view")[0] == 200
        status = Path(f"/proc/{daemon.popen.pid}/status").read_text()
        cap = 1024 * int(re.search(r"VmData:\s*(\d+)", status)[1]) + SPARE_BYTES
        resource.prlimit(daemon.popen.pid, resource.RLIMIT_DATA, (cap, resource.RLIM_INFINITY))
        yield daemon


@pytest.fixture
def send(daemon):
    """Opens a connection, and sends it some text. Afterwards the daemon must still be well."""
    with ExitStack() as stack:

        def send(text, port=daemon.port):
            peer = stack.enter_context(socket.create_connection(("127.0.0.1", port), 30))
            with suppress(ConnectionError):
                peer.sendall(text.encode())
            return peer

        yield send
        assert daemon.verdict("tv") == "block unjudged"
    assert "Error" not in daemon.output


def request(line, *headers):
    return "\r\n".join([f"{line} HTTP/1.1", "Host: filterd", *headers, "", ""])


def reply(peer):
    """The status and, if that is a refusal, the text."""
    with closing(http.client.HTTPResponse(peer)) as response:
        response.begin()
        return response.status, response.read().decode() if response.status >= 400 else ""


def hangs_up(peer):
    with suppress(ConnectionError):
        while peer.recv(1 << 16):
            pass
    return True


@pytest.mark.parametrize(
    ("path", "limit"), [("/live/tv.ts", MAX_VIEWERS), ("/v1/events/live", MAX_FOLLOWERS)]
)
def test_one_session_too_many_is_refused(send, path, limit):
    for _ in range(limit // 50):
        peers = [send(request(f"GET {path}?token=view")) for _ in range(50)]
        assert {reply(peer)[0] for peer in peers} == {200}
    status, text = reply(send(request(f"GET {path}?token=view")))
    assert (status, f"limit of {limit}" in text) == (503, True)


def test_one_offer_too_many_is_refused_while_the_others_wait(send, daemon):
    workers = daemon.workers
    offer = request("POST /whip/tv?token=publish", "Content-Type: application/sdp", "Content-Length: 1") + "v"
    try:
        for worker in workers:
            os.kill(worker, signal.SIGSTOP)
        (refused,) = select.select([send(offer) for _ in range(17)], [], [], 30)[0]
        assert reply(refused)[0] == 503
    finally:
        for worker in workers:
            os.kill(worker, signal.SIGCONT)


def test_a_large_upload_is_refused_before_it_is_sent(send):
    status, text = reply(send(request("POST /v1/search/example?token=admin", f"Content-Length: {1 << 40}")))
    assert (status, "limit of 64 MB" in text) == (413, True)


@pytest.mark.parametrize("path", ["/v1/search/example", "/v1/search/sketch", "/whip/tv"])
def test_an_endless_upload_is_refused(send, path):
    peer = send(request(f"POST {path}?token=admin", "Transfer-Encoding: chunked") + f"{1 << 40:x}\r\n")
    for _ in range(2 + (MAX_UPLOAD_BYTES >> 20) * path.endswith("example")):
        peer.sendall(bytes(1 << 20))
    assert reply(peer)[0] == 413


def test_long_heads_are_refused(send, daemon):
    assert reply(send(request("GET /healthz", *["A: b"] * connection_limiter.MAX_HEADERS)))[0] == 400
    assert reply(send(request(f"GET /{'a' * 10_000}")))[0] == 400
    junk = "RESPMOD icap://filterd/" + "a" * 900_000
    assert all(map(hangs_up, [send(junk, daemon.icap_port) for _ in range(SPARE_BYTES // len(junk))]))


def test_a_stranger_who_asks_too_often_is_refused_and_those_with_a_token_are_not(send):
    peer, answered = send(""), []
    while b" 429 " not in b"".join(answered):
        assert len(answered) < 200
        peer.sendall(request("GET /v1/streams").encode() * 100)
        answered.append(b"")
        while answered[-1].count(b"HTTP/1.1 4") < 100:
            answered[-1] += peer.recv(1 << 16)
    assert (
        b"".join(answered).count(b" 401 ")
        >= connection_limiter.STRANGERS_REQUESTS_PER_S * connection_limiter.BURST_S - 1
    )
    assert reply(send(request("GET /v1/streams?token=view")))[0] == 200
    assert reply(send(request("GET /healthz")))[0] == 200


def test_silent_connections_make_room_for_others(send):
    known = send(request("GET /healthz?token=view"))
    assert reply(known)[0] == 200
    silent = []
    for _ in range(connection_limiter.MAX_STRANGERS // 50 + 1):
        silent += [send("GET /") for _ in range(50)]
        known.sendall(request("GET /healthz").encode())
        assert reply(known)[0] == 200
    assert hangs_up(silent[0])
