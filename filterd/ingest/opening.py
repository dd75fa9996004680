"""Opens a source with FFmpeg, and puts FFmpeg's failures into words that hold no password."""

import errno
import socket
import ssl
import warnings
from pathlib import Path
from typing import BinaryIO, cast
from urllib.parse import urlsplit

import av
from av.container import InputContainer

from filterd.core.errors import SourceError
from filterd.core.network import cause_of_failure
from filterd.ingest.address import Address
from filterd.ingest.decoder import DECODER_OPTIONS

PULLED_SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "srt", "http", "https")
REFUSED_LOGIN = "the server refused the user name or password (401)"
UNKNOWN_PATH = "the server has nothing at this path (404)"
TIMED_OUT = "timed out waiting for data"
UDP_BUFFER_BYTES = 4 << 20  # a key frame comes in one burst
_MAX_RTSP_LOGIN = 127  # FFmpeg cuts off the rest
_TLS_PORTS = {"rtsps": 322, "rtmps": 443}
_NETWORK_PROTOCOLS = "tcp,udp,rtp,tls,http,httpproxy,rtmp,rtmps,srt"
_NO_PROTOCOL = {"protocol_whitelist": "none"}  # playlists and references could name files or URLs
# An edit list could hide pictures.
CONFINED = {"format_whitelist": "mpegts,mov,matroska", "ignore_editlist": "1"}
NOT_CONFINED = "it is damaged, or not MPEG-TS, MP4 or WebM"

# One set of options serves every container. The warning would also print their values, which may be secret.
warnings.filterwarnings("ignore", category=av.error.UnusedOptionWarning)


def open_reader(file: object, options: dict[str, str], container_format: str | None = None) -> InputContainer:
    """Opens anything that has `read`. FFmpeg can open nothing further. Raises `av.FFmpegError`."""
    return av.open(
        cast(BinaryIO, file),
        "r",
        container_format,
        DECODER_OPTIONS,
        container_options=_NO_PROTOCOL | options,
    )


def open_path(path: Path) -> InputContainer:
    try:
        # The prefix keeps a colon in a file's name from naming a protocol.
        return av.open(
            f"file:{path}",
            options=DECODER_OPTIONS,
        )
    except av.error.InvalidDataError:
        raise SourceError("no readable video was found: it is damaged, or not a video") from None
    except av.FFmpegError as error:
        raise SourceError(cause_of(error)) from None


def open_session(address: Address, timeout_s: float) -> tuple[InputContainer, bool]:
    """Opens an RTSP, RTMP or SRT source, and also returns whether it comes over UDP.

    UDP is tried if a camera refuses TCP.
    """
    if address.scheme not in PULLED_SCHEMES:
        raise SourceError(
            f"{address.scheme}:// is not supported here; use a file or {', '.join(PULLED_SCHEMES)}"
        )
    try:
        container = av.open(
            address.with_login,
            options=DECODER_OPTIONS,
            container_options=network_options(address, timeout_s) | {"merge_pmt_versions": "1"},
            timeout=(2 * timeout_s, timeout_s),
        )
        return container, address.scheme == "rtsp" and address.transport == "udp"
    except av.FFmpegError as error:
        if error.errno == errno.EPROTONOSUPPORT and address.scheme == "rtsp":
            if address.transport == "udp":
                raise SourceError("the server refuses to send over UDP (461)") from None
            return open_session(address.model_copy(update={"transport": "udp"}), timeout_s)
        vague, cause = error.errno == errno.EIO, cause_of(error)
    raise SourceError((vague and _connection_failure(address, timeout_s)) or cause)


def _connection_failure(address: Address, timeout_s: float) -> str | None:
    """Connects again to find out why FFmpeg could not.

    To FFmpeg an unknown host and an untrusted certificate are both I/O errors.
    """
    try:
        url = urlsplit(address.with_login)
        socket.getaddrinfo(url.hostname, None)
        if address.verify_tls and address.scheme in _TLS_PORTS:
            context = ssl.create_default_context(cafile=address.ca_file)
            peer = url.hostname, url.port or _TLS_PORTS[address.scheme]
            with socket.create_connection(peer, timeout_s) as plain:
                context.wrap_socket(plain, server_hostname=url.hostname).close()
    except (OSError, ValueError) as error:
        return cause_of_failure(error)
    return None


def network_options(address: Address, timeout_s: float) -> dict[str, str]:
    options = {"protocol_whitelist": _NETWORK_PROTOCOLS, "tls_verify": str(int(address.verify_tls))}
    # FFmpeg comes in a wheel, and may look for the system's authorities where another distribution has them.
    if ca_file := address.ca_file or ssl.get_default_verify_paths().cafile:
        options["ca_file"] = str(ca_file)
    headers = {"user_agent": address.user_agent, "referer": address.referer}
    options |= {name: value for name, value in headers.items() if value}
    if address.scheme.startswith("rtsp"):
        if len(address.with_login.split("/")[2].rpartition("@")[0].encode()) > _MAX_RTSP_LOGIN:
            raise SourceError(
                f"the user name and password are longer than the limit of {_MAX_RTSP_LOGIN - 1} characters, "
                "where one that a URL must escape counts as three"
            )
        options |= {
            "rtsp_transport": address.transport,
            "timeout": str(int(timeout_s * 1e6)),
            "fpsprobesize": "0",
            "buffer_size": str(UDP_BUFFER_BYTES),
        }
    return options


def cause_of(error: av.FFmpegError) -> str:
    """Puts an error of FFmpeg's into words.

    Only `strerror` is safe to show: the exception's text holds the URL.
    """
    match error:
        case av.error.HTTPUnauthorizedError():
            return REFUSED_LOGIN
        case av.error.HTTPNotFoundError():
            return UNKNOWN_PATH
        case av.error.FileNotFoundError():
            return "no such file"
        case av.error.ExitError() | av.error.TimeoutError():
            return TIMED_OUT
        case av.error.InvalidDataError():
            return "no readable video was received: it is damaged, not a video, or the server is silent"
    return str(error.strerror or "it cannot be read")
