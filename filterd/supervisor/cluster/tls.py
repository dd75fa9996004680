"""TLS between two processes that were given each other's certificates. No key leaves its process."""

import os
import socket
import ssl
from asyncio import StreamWriter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


class TlsIdentity:
    """A key and a self-signed certificate, made anew in each process."""

    def __init__(self) -> None:
        key, name = Ed25519PrivateKey.generate(), x509.Name.from_rfc4514_string(f"CN={os.urandom(8).hex()}")
        # It ends with its process, so it needs no dates that a wrong clock could miss.
        always = datetime(1970, 1, 1), datetime(9999, 1, 1)
        draft = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *always)
        self.certificate = draft.sign(key, None).public_bytes(Encoding.PEM).decode()
        self._key = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())

    def context(self, peer_certificate: str, *, server: bool) -> ssl.SSLContext:
        """Returns a TLS context that trusts this peer alone."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server else ssl.PROTOCOL_TLS_CLIENT)
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        context.check_hostname, context.verify_mode = False, ssl.CERT_REQUIRED
        context.load_verify_locations(cadata=peer_certificate)
        with _as_path(self.certificate.encode()) as certificate, _as_path(self._key) as key:
            context.load_cert_chain(certificate, key)
        return context


@contextmanager
def _as_path(content: bytes) -> Iterator[str]:
    """Yields the path of a pipe that holds these few bytes, since `ssl` takes nothing but a path."""
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb"):
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(content)
        yield f"/proc/self/fd/{reading}"


def give_up_after(seconds: int, writer: StreamWriter) -> None:
    """Has the kernel close a connection whose peer is silent for so long.

    A machine that loses power closes no connection, so an idle one is probed every second.
    """
    link = writer.get_extra_info("socket")
    link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 1)
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 1)
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * seconds)
