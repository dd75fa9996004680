"""The hosts that an adult has let through the proxy for a while."""

import time
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from filterd.core.errors import ConfigError
from filterd.core.events import PROXY
from filterd.core.files import replacing
from filterd.core.timeline import TimelineSpan
from filterd.proxy.audience import lies_within

MAX_HOSTS = 1000


class HostAllow(BaseModel):
    """The time for which a host is allowed, in seconds since 1970."""

    id: str
    start: float
    end: float


class _HostsFile(BaseModel):
    """The content of `hosts.json`."""

    format: Literal[1] = 1
    hosts: dict[str, HostAllow] = {}


class AllowedHosts:
    """The timed allows, each for a host and its subdomains. `record` is given their spans for History."""

    def __init__(self, state_dir: Path, record: Callable[[Iterable[TimelineSpan]], None]) -> None:
        self._path, self._record = state_dir / "hosts.json", record
        try:
            self._hosts = _HostsFile.model_validate_json(self._path.read_bytes()).hosts
        except FileNotFoundError:
            self._hosts = {}
        except OSError, ValidationError:
            raise ConfigError(f"{self._path} cannot be read; delete it to end the allows for hosts") from None

    @property
    def current(self) -> dict[str, HostAllow]:
        return {host: allow for host, allow in self._hosts.items() if allow.end > time.time()}

    def allows(self, host: str) -> bool:
        return lies_within(host, self.current)

    def set(self, host: str, duration_s: float) -> None:
        """Allows a host for so long from now, where 0 ends its allow. Raises ConfigError or OSError."""
        hosts, now = self.current, time.time()
        if host not in hosts and len(hosts) >= MAX_HOSTS:
            raise ConfigError(f"{MAX_HOSTS:,} hosts are allowed, which is the limit")
        before = hosts.get(host) or HostAllow(id=uuid.uuid4().hex, start=now, end=now)
        hosts[host] = allow = before.model_copy(update={"end": now + duration_s})
        with replacing(self._path, 0o600) as draft:
            draft.write_text(_HostsFile(hosts=hosts).model_dump_json())
        self._hosts = hosts
        self._record(
            [TimelineSpan(allow.id, PROXY, "override", "allow", allow.start, allow.end, {"host": host})]
        )
