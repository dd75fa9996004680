"""Where a source is and how to log in to it."""

import re
from hashlib import scrypt
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote, unquote, urlsplit, urlunsplit

from pydantic import Field, SecretStr, field_validator

from filterd.core.settings import Section

_LEGAL_IN_LOGIN = "!$&'()*+,;="  # RFC 3986, section 3.2.1
# Logins and keys can be anywhere in a path. Only these parts are taken to be neither.
_COMMON_PART = re.compile(
    r"(?i)((app|cam|camera|channels?|hls|index|live|main|master|media|movies?|play|playlist|series|stream"
    r"|streaming|sub|videos?|vod|watch|whep)\d?(\.(flv|m3u8?|mp4|sdp|ts))?)?"
)
_FILE_NAME = re.compile(
    r"\d{1,7}\.(ts|m3u8)"
    r"|(([A-Z]?[a-z]{1,12}|\d{1,7})[-_. ]){1,12}(avi|m4v|mkv|mov|mp4|mpg|webm|gif|jpe?g|png)"
)

HeaderValue = Annotated[str, Field(pattern=r"^[ -~]{1,1024}$")]
MAX_HEADERS = 32
_SET_BY_THE_CLIENT = ("accept-encoding", "connection", "content-length", "range", "transfer-encoding")


def is_header(name: str, value: str) -> bool:
    """Returns whether this is a request header that can be sent on another's behalf."""
    well_formed = re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) and re.fullmatch(r"[!-~][ -~]{0,8191}", value)
    return bool(well_formed) and name.lower() not in _SET_BY_THE_CLIENT


class Address(Section):
    """Where a source or server is, and how to log in to it.

    `url` is a URL or a file's path. It may hold a password or a token, so show only `redacted`.
    """

    url: SecretStr
    username: str | None = None
    password: SecretStr | None = None
    transport: Literal["tcp", "udp"] = "tcp"
    ca_file: Path | None = None
    verify_tls: bool = True
    user_agent: HeaderValue | None = None
    referer: HeaderValue | None = None
    headers: dict[str, SecretStr] = Field({}, max_length=MAX_HEADERS)

    @field_validator("url")
    @classmethod
    def _scheme_in_lower_case(cls, url: SecretStr) -> SecretStr:
        """Phones capitalise the first letter, and FFmpeg knows no `Rtsp`."""
        return SecretStr(
            re.sub(r"^[A-Za-z0-9]+(?=://)", lambda found: found[0].lower(), url.get_secret_value())
        )

    @field_validator("headers")
    @classmethod
    def _sendable(cls, headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
        if not all(is_header(name, value.get_secret_value()) for name, value in headers.items()):
            raise ValueError(f"a header is ASCII on one line, and none of {', '.join(_SET_BY_THE_CLIENT)}")
        return {name.title(): value for name, value in headers.items()}

    @classmethod
    def of(cls, url: str | Path) -> Address:
        return cls(url=SecretStr(str(url)))

    @property
    def scheme(self) -> str:
        """The URL's scheme in lower case, which is empty for a file's path."""
        url = self.url.get_secret_value()
        scheme, slashes, _ = url.partition("://")
        if slashes and scheme.isalnum():
            return scheme.lower()
        return "whip" if url == "whip:" else ""

    @property
    def request_headers(self) -> dict[str, str]:
        """All the headers that an HTTP request is to carry. They may hold secrets."""
        named = {"User-Agent": self.user_agent or "filterd"} | (
            {"Referer": self.referer} if self.referer else {}
        )
        return named | {name: value.get_secret_value() for name, value in self.headers.items()}

    @property
    def with_login(self) -> str:
        """The URL with its login. `username` and `password` each take the place of the URL's own."""
        url = self.url.get_secret_value()
        if not self.scheme or not (self.username or self.password):
            return url
        parts = urlsplit(url)
        user = quote(self.username or "", _LEGAL_IN_LOGIN) or parts.username
        password = quote(self.password.get_secret_value() if self.password else "", _LEGAL_IN_LOGIN + ":")
        login = f"{user or ''}:{password or parts.password or ''}"
        return urlunsplit(parts._replace(netloc=f"{login}@{parts.netloc.rpartition('@')[2]}"))

    @property
    def redacted(self) -> str:
        """The URL without its login and query, and with `***` for each path part that could be a secret."""
        if "://" not in self.url.get_secret_value() or not self.scheme:
            return self.url.get_secret_value()
        host, *path = self.location.partition("://")[2].split("/")
        shown = [part if _COMMON_PART.fullmatch(part) else "***" for part in path]
        if path and (_FILE_NAME.fullmatch(unquote(path[-1])) or (len(path) == 1 and len(path[0]) <= 3)):
            shown[-1] = path[-1]
        return "/".join([f"{self.scheme}://{host}", *shown])

    @property
    def label(self) -> str:
        """`redacted`, with a digest of what that leaves out, so that no two addresses share one."""
        url = re.sub(r"(?<=://)[^/?#]*@", "", self.url.get_secret_value()).partition("#")[0]
        if not self.scheme or url == self.redacted:
            return self.redacted
        # A slow hash, since the rest of the URL may be known and its password short.
        digest = scrypt(url.encode(errors="surrogateescape"), salt=b"filterd", n=1 << 12, r=8, p=1, dklen=5)
        return f"{self.redacted}#{digest.hex()}"

    @property
    def location(self) -> str:
        """The URL without its login and query, but with all of its path, and so not fit to show."""
        login, _, rest = self.url.get_secret_value().partition("://")[2].rpartition("@")
        if "/" in login or (
            "?" in login and "=" in login
        ):  # the `@` may as well lie in a secret path or query
            return f"{self.scheme}://..."
        return f"{self.scheme}://{rest.partition('?')[0].partition('#')[0]}"
