"""Fetches media over HTTP, for a thread that may wait. No error holds a URL.

FFmpeg's own client is not used for this, since it verifies TLS only on the first of a playlist's requests.
"""

import re
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

import requests
import urllib3
from requests.auth import HTTPBasicAuth, HTTPDigestAuth

from filterd.core.errors import SourceError, UntrustedError
from filterd.core.network import cause_of_failure
from filterd.ingest.address import Address
from filterd.ingest.opening import REFUSED_LOGIN, TIMED_OUT, UNKNOWN_PATH

_LEAST_PATIENCE_S = 20.0
_SKIPPED_BYTES = 1 << 18  # reading past so many costs less than a new request


class Downloader:
    """Makes one source's HTTP requests, which share its headers, cookies, login and TLS settings."""

    def __init__(self, address: Address, timeout_s: float, stop: threading.Event) -> None:
        self.patience_s = max(timeout_s, _LEAST_PATIENCE_S)
        self._timeout_s, self._stop = timeout_s, stop
        self._login = urlsplit(address.with_login)
        self._auth: HTTPBasicAuth | HTTPDigestAuth | None = None
        system = ssl.get_default_verify_paths()
        self._verify = address.verify_tls and str(
            address.ca_file or system.cafile or system.capath or requests.utils.DEFAULT_CA_BUNDLE_PATH
        )
        self._session = requests.Session()
        headers = address.request_headers
        for cookie in headers.pop("Cookie", "").split(";"):  # as a header, it would be lost at a redirect
            name, equals, value = cookie.strip().partition("=")
            if equals:
                self._session.cookies.set(name, value)
        self._session.headers.update(headers | {"Accept-Encoding": "identity"})
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        self.renew()

    def renew(self) -> None:
        """Restarts the clock after which requests fail.

        They fail once `patience_s` pass without a call, as when a server sends nothing but padding.
        """
        self._renewed_s = time.monotonic()

    def wait(self, duration_s: float = 0.0) -> None:
        """Pauses, and raises `SourceError` if the source was stopped or `patience_s` has run out."""
        if duration_s > 0:
            self._stop.wait(duration_s)
        if self._stop.is_set() or time.monotonic() > self._renewed_s + self.patience_s:
            raise SourceError(TIMED_OUT)

    def close(self) -> None:
        self._session.close()

    def open(self, url: str, start: int = 0, length: int | None = None) -> Download:
        return Download(self, url, start, length)

    def get(self, url: str, start: int = 0, length: int | None = None) -> requests.Response:
        """Returns a successful reply, whose body has yet to be read."""
        self.wait()
        headers = {"Range": f"bytes={start}-{start + length - 1 if length else ''}"}
        with _translated():
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https"):
                raise SourceError("its playlist names something other than an HTTP address")
            own = (parts.scheme, parts.hostname, parts.port) == (
                self._login.scheme,
                self._login.hostname,
                self._login.port,
            )
            url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl() if own else url
            reply = self._request(url, headers, own)
            if reply.status_code == 401 and own and self._auth is None and self._login.username is not None:
                reply.close()
                digest = "digest" in reply.headers.get("WWW-Authenticate", "").lower()
                self._auth = (HTTPDigestAuth if digest else HTTPBasicAuth)(
                    *(unquote(part or "", "latin-1") for part in (self._login.username, self._login.password))
                )
                reply = self._request(url, headers, own)
        if reply.status_code >= 300:
            reply.close()
            known = {401: REFUSED_LOGIN, 404: UNKNOWN_PATH}
            raise SourceError(known.get(reply.status_code, f"the server answered {reply.status_code}"))
        return reply

    def _request(self, url: str, headers: dict[str, str], own: bool) -> requests.Response:
        auth, timeout = self._auth if own else None, (2 * self._timeout_s, self._timeout_s)
        return self._session.get(
            url, headers=headers, auth=auth, timeout=timeout, verify=self._verify, stream=True
        )


class Download:
    """A file on a server, or `length` bytes of it from `start`. `url` is where redirects led."""

    def __init__(self, downloader: Downloader, url: str, start: int = 0, length: int | None = None) -> None:
        self._downloader = downloader
        self._end = None if length is None else start + length
        self._reply = reply = downloader.get(url, start, length)
        self.url = reply.url
        stated = reply.headers.get("Content-Range", "").rpartition("/")[2] or reply.headers.get(
            "Content-Length", ""
        )
        known = re.fullmatch(r"\d{1,18}", stated) and "Content-Encoding" not in reply.headers
        self.size = int(stated) if known else None
        self._ranged = reply.status_code == 206 or "bytes" in reply.headers.get("Accept-Ranges", "")
        self._position = start if reply.status_code == 206 else 0
        self._skip_to(start)

    def seekable(self) -> bool:
        return self._ranged and self.size is not None

    def seek(self, position: int, /) -> int:
        if self.size is not None and position >= self.size:
            self.close()
            self._position = position
        elif not 0 <= position - self._position <= _SKIPPED_BYTES:
            self._reopen(position)
        self._skip_to(position)
        return position

    def read(self, count: int, /) -> bytes:
        """Returns up to `count` bytes, as soon as any have come."""
        self._downloader.wait()
        if (end := self._end or self.size) is not None and self._position >= end:
            return b""
        try:
            data = self._read(count if end is None else min(count, end - self._position))
        except SourceError:
            if not self.seekable():
                raise
            data = b""
        if not data and end is not None and self._ranged:  # it broke off, or the server gave a shorter range
            self._reopen(self._position)
            data = self._read(min(count, end - self._position))
        return data

    def close(self) -> None:
        self._reply.close()

    def _read(self, count: int) -> bytes:
        with _translated():
            data: bytes = self._reply.raw.read1(count, decode_content=True)
        self._position += len(data)
        return data

    def _reopen(self, position: int) -> None:
        self.close()
        self._reply = self._downloader.get(self.url, position, self._end and self._end - position)
        self._position = position if self._reply.status_code == 206 else 0
        self._skip_to(position)

    def _skip_to(self, position: int) -> None:
        while self._position < position and self.read(min(position - self._position, _SKIPPED_BYTES)):
            pass


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except requests.Timeout, urllib3.exceptions.TimeoutError:
        raise SourceError(TIMED_OUT) from None
    except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
        cause: BaseException = error
        while (earlier := cause.__cause__ or cause.__context__) and not isinstance(cause, ssl.SSLError):
            cause = earlier
        failure = UntrustedError if isinstance(error, requests.exceptions.SSLError) else SourceError
        raise failure(cause_of_failure(cause)) from None
