"""Checks on values that several sections share."""

import re
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, SecretStr

from filterd.ingest.address import Address

MAX_STREAMS = 1000
MAX_NAME = 64
LISTEN_VARIABLE = "FILTERD_LISTEN"


class Listen(NamedTuple):
    """A host and port to listen on. Port 0 is any free one."""

    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_listen(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    found = re.fullmatch(r"(?:\[([0-9a-fA-F:]+)\]|([\w.-]+)):([0-9]{1,5})", value)
    if not found or int(found[3]) > 65535:
        raise ValueError("write it as HOST:PORT, such as 127.0.0.1:9580")
    return Listen(found[1] or found[2], int(found[3]))


ListenAddress = Annotated[Listen, BeforeValidator(parse_listen)]


def _token(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]{1,512}", token.get_secret_value()):
        raise ValueError("a token is 1 to 512 ASCII characters without spaces")
    return token


Token = Annotated[SecretStr, AfterValidator(_token)]


def is_stream_name(name: str) -> bool:
    """Returns whether a name can go into topics, URLs and metric labels as it is."""
    return bool(re.fullmatch(r"\w[\w.-]*", name)) and len(name) <= MAX_NAME and name != "available"


def check_host(url: SecretStr) -> None:
    try:
        parts = urlsplit(url.get_secret_value())
        valid = parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ValueError(
            "its host or port is not valid; a password with punctuation belongs in the `password` key"
        )


def url_with(*schemes: str) -> Callable[[SecretStr], SecretStr]:
    """Returns a validator for URLs that have one of these schemes and a valid host."""

    def checked(url: SecretStr) -> SecretStr:
        if Address(url=url).scheme not in schemes:
            raise ValueError(f"it must start with {' or '.join(f'{scheme}://' for scheme in schemes)}")
        check_host(url)
        return url

    return checked
