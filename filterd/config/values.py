"""Checks on values that several sections share."""

import re
from collections.abc import Callable
from urllib.parse import urlsplit

from pydantic import SecretStr

from filterd.ingest.address import Address

MAX_STREAMS = 1000
MAX_NAME = 64


def is_stream_name(name: str) -> bool:
    """Names go into topics, URLs and metric labels as they are."""
    return bool(re.fullmatch(r"\w[\w.-]*", name)) and len(name) <= MAX_NAME and name != "available"


def check_host(url: SecretStr) -> None:
    try:
        parts = urlsplit(url.get_secret_value())
        sound = parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound:
        raise ValueError(
            "its host or port is not valid; a password with punctuation belongs in the `password` key"
        )


def url_with(*schemes: str) -> Callable[[SecretStr], SecretStr]:
    def checked(url: SecretStr) -> SecretStr:
        if Address(url=url).scheme not in schemes:
            raise ValueError(f"it must start with {' or '.join(f'{scheme}://' for scheme in schemes)}")
        check_host(url)
        return url

    return checked
