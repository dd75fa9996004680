"""The tokens that say who may do what over HTTP.

Being local earns no trust: the person being protected may sit at this machine.
"""

import base64
import secrets
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from aiohttp import web
from pydantic import SecretStr

from filterd.config import HttpSettings
from filterd.config.profiles import ProfileSettings
from filterd.core.errors import ConfigError
from filterd.core.files import replacing

Role = str
"""`view`, `publish`, `admin`, or a `profile_role`."""
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
_PROFILE = "profile "


def profile_role(profile: str) -> Role:
    return _PROFILE + profile


def token_path(state_dir: Path, role: Role) -> Path:
    return state_dir / "tokens" / role


def profile_token_path(state_dir: Path, profile: str) -> Path:
    return state_dir / "tokens" / "profiles" / profile


class Viewer(NamedTuple):
    """The profile that a request comes from."""

    name: str
    settings: ProfileSettings


class Tokens:
    """The token of each role and profile, and the check of requests.

    The admin token also does what the others do. A profile's opens only what asks for a `viewer`.
    """

    def __init__(
        self, settings: HttpSettings, state_dir: Path, profiles: Mapping[str, ProfileSettings] | None = None
    ) -> None:
        self.on_revoked: list[Callable[[set[Role]], None]] = []
        self._profiles = profiles or {}
        self._tokens = {
            role: _given_or_kept(getattr(settings, f"{role}_token"), token_path(state_dir, role))
            for role in ("view", "publish", "admin")
        }
        for name, profile in self._profiles.items():
            token = _given_or_kept(profile.token, profile_token_path(state_dir, name))
            if token in self._tokens.values():
                raise ConfigError(f"profiles.{name}.token: another role or profile has the same token")
            self._tokens[profile_role(name)] = token

    def adopt(self, other: Tokens) -> None:
        """Takes over new tokens, and tells `on_revoked` of the roles whose tokens have changed or gone."""
        revoked = {role for role, token in self._tokens.items() if token != other._tokens.get(role)}
        self._tokens, self._profiles = other._tokens, other._profiles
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

    def viewer(self, request: web.Request) -> Viewer | None:
        """Returns the profile whose token a request holds. Without one, it requires the view token."""
        for role in self.shown_in(request):
            if role.startswith(_PROFILE):
                return Viewer(name := role.removeprefix(_PROFILE), self._profiles[name])
        self.require("view", request)
        return None

    def guard(self, role: Role, handler: Handler) -> Handler:
        """Returns a handler that first requires this role's token."""

        async def guarded(request: web.Request) -> web.StreamResponse:
            self.require(role, request)
            return await handler(request)

        return guarded


def _given_or_kept(given: SecretStr | None, path: Path) -> bytes:
    return given.get_secret_value().encode() if given else kept_token(path)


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
