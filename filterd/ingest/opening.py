"""Opens a source with FFmpeg, and puts FFmpeg's failures into words that hold no password."""

from pathlib import Path

import av
from av.container import InputContainer

from filterd.errors import SourceError
from filterd.ingest.address import Address

PULLED_SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "srt", "http", "https")
REFUSED_LOGIN = "the server refused the user name or password (401)"
UNKNOWN_PATH = "the server has nothing at this path (404)"
_NETWORK_PROTOCOLS = "tcp,udp,rtp,tls,http,https,httpproxy,crypto,rtmp,rtmps,srt,data"


def open_container(address: Address, timeout_s: float) -> InputContainer:
    if not address.scheme:
        # The prefix keeps a colon in a file's name from naming a protocol.
        target, options = f"file:{Path(address.with_login).absolute()}", {}
    elif address.scheme in PULLED_SCHEMES:
        target, options = address.with_login, _network_options(address, timeout_s)
    else:
        raise SourceError(
            f"{address.scheme}:// is not supported here; use a file or {', '.join(PULLED_SCHEMES)}"
        )
    timeout = (2 * timeout_s, timeout_s) if address.scheme else None
    try:
        return av.open(target, container_options=options, timeout=timeout, metadata_errors="replace")
    except av.FFmpegError as error:
        raise SourceError(cause_of(error)) from None


def _network_options(address: Address, timeout_s: float) -> dict[str, str]:
    options = {"protocol_whitelist": _NETWORK_PROTOCOLS, "tls_verify": str(int(address.verify_tls))}
    if address.ca_file:
        options["ca_file"] = str(address.ca_file)
    if address.scheme.startswith("rtsp"):
        options |= {
            "rtsp_transport": address.transport,
            "timeout": str(int(timeout_s * 1e6)),
            "fpsprobesize": "0",
        }
    return options


def cause_of(error: av.FFmpegError) -> str:
    """Only `strerror` is safe to show: the exception's text holds the URL."""
    match error:
        case av.error.HTTPUnauthorizedError():
            return REFUSED_LOGIN
        case av.error.HTTPNotFoundError():
            return UNKNOWN_PATH
        case av.error.FileNotFoundError():
            return "no such file"
        case av.error.ExitError() | av.error.TimeoutError():
            return "timed out waiting for data"
        case av.error.InvalidDataError():
            return "no readable video was received: it is damaged, not a video, or the server is silent"
    return str(error.strerror or "it cannot be read")
