"""The tokens that say who may do what over HTTP.

Being local earns no trust: the person being protected may sit at this machine.
"""

import base64
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

from aiohttp import web

from filterd.config import HttpSettings
from filterd.core.errors import ConfigError
from filterd.core.files import replacing

Role = Literal["view", "publish", "admin"]
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class Tokens:
    """The token of each role, and the check of requests. The admin token also does what the others do."""

    def __init__(self, settings: HttpSettings, state_dir: Path) -> None:
        self.on_revoked: list[Callable[[set[Role]], None]] = []
        self._tokens: dict[Role, bytes] = {}
        for role in get_args(Role):
            given = getattr(settings, f"{role}_token")
            self._tokens[role] = (
                given.get_secret_value().encode() if given else kept_token(state_dir / "tokens" / role)
            )

    def adopt(self, other: Tokens) -> None:
        """Takes over new tokens, and tells `on_revoked` of the roles whose tokens have changed."""
        revoked = {role for role, token in self._tokens.items() if token != other._tokens[role]}
        self._tokens = other._tokens
        for listener in self.on_revoked:
            listener(revoked)

    def of(self, role: Role) -> str:
        return self._tokens[role].decode()

    def shown_in(self, request: web.Request) -> list[Role]:
        """Returns the roles whose tokens a request holds."""
        offered = _in_header(request), request.query.get("token", "").encode(errors="replace")
        return [
            role
            for role, token in self._tokens.items()
            if any(secrets.compare_digest(given, token) for given in offered)
        ]

    def require(self, role: Role, request: web.Request) -> None:
        if not {role, "admin"}.intersection(self.shown_in(request)):
            raise web.HTTPUnauthorized(
                text=f"this needs the {role} token\n", headers={"WWW-Authenticate": "Bearer"}
            )

    def guard(self, role: Role, handler: Handler) -> Handler:
        """Returns a handler that first requires this role's token."""

        async def guarded(request: web.Request) -> web.StreamResponse:
            self.require(role, request)
            return await handler(request)

        return guarded


def _in_header(request: web.Request) -> bytes:
    """Returns a bearer token, or the password of a login, for clients that can only be given a URL."""
    scheme, _, text = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(text).partition(b":")[2]
    return text.strip().encode(errors="replace") if scheme.lower() == "bearer" else b""


def kept_token(path: Path) -> bytes:
    """Returns the token in this file, which is made if need be, readable by its owner alone."""
    try:
        if not path.exists():
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with replacing(path, 0o600) as draft:
                draft.write_text(f"{secrets.token_urlsafe(24)}\n")
        token = path.read_bytes().strip()
    except OSError as error:
        raise ConfigError(
            f"{path}: {error.strerror}; state_dir must be a folder that filterd can write"
        ) from None
    if not token:
        raise ConfigError(f"{path} is empty; delete it to have a new token made")
    return token
