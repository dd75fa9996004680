"""Passwords that cannot work are not our doing, or are named as the cause."""

import base64
import hashlib
import socket

import pytest
from pydantic import SecretStr

from filterd.core.errors import SourceError
from filterd.ingest.address import Address
from filterd.ingest.source import Source
from tests.support.camera import Camera
from tests.support.servers import MediaMtx


def test_the_longest_login_works_and_a_longer_one_is_named():
    def connect(password):
        with Camera(login=("Digest", "me", password), key_every=1) as camera:
            address = Address(url=SecretStr(camera.url), username="me", password=SecretStr(password))
            with Source(address, timeout_s=30) as source:
                return source.video.codec_context.name

    assert connect("/" + ":" * 121) == "h264"
    with pytest.raises(SourceError, match="limit of 126"):
        connect("/" + ":" * 122)


@pytest.mark.parametrize(("password", "status"), [("a;b", b"404"), ("a:b", b"401")])
def test_mediamtx_refuses_a_colon_in_an_rtsp_password_from_any_client(tmp_path, password, status):
    """The manual says so. A 404 shows that the login was accepted."""
    hashed = base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()
    proof = base64.b64encode(f"viewer:{password}".encode()).decode()
    with (
        MediaMtx(tmp_path, f"sha256:{hashed}") as server,
        socket.create_connection(("127.0.0.1", server.port)) as peer,
    ):
        peer.sendall(
            f"DESCRIBE {server.url('a')} RTSP/1.0\r\nCSeq: 1\r\nAuthorization: Basic {proof}\r\n\r\n".encode()
        )
        assert peer.recv(100).split()[1] == status
