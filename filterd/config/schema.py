"""Every setting of the daemon. config.yaml explains them."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    IPvAnyAddress,
    IPvAnyNetwork,
    SecretStr,
    field_validator,
    model_validator,
)

from filterd.config.sites import DiscoverSettings, PlaylistName, PlaylistSettings, StreamPattern
from filterd.config.values import MAX_STREAMS, check_host, is_stream_name, url_with
from filterd.engine import EngineSettings
from filterd.gate.settings import GateSettings
from filterd.ingest.address import Address
from filterd.ingest.opening import PULLED_SCHEMES
from filterd.settings import Section

_SCHEMES = (*PULLED_SCHEMES, "whep", "wheps")


class Listen(NamedTuple):
    """Port 0 is any free one."""

    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def _listen(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    found = re.fullmatch(r"(?:\[([0-9a-fA-F:]+)\]|([\w.-]+)):([0-9]{1,5})", value)
    if not found or int(found[3]) > 65535:
        raise ValueError("write it as HOST:PORT, such as 127.0.0.1:9580")
    return Listen(found[1] or found[2], int(found[3]))


def _stream_name(name: str) -> str:
    if not is_stream_name(name):
        raise ValueError(
            "a stream's name is up to 64 letters, digits, '_', '-' and '.', "
            "starts with a letter or digit, and is not 'available'"
        )
    return name


def _token(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]{1,512}", token.get_secret_value()):
        raise ValueError("a token is 1 to 512 ASCII characters without spaces")
    return token


ListenAddress = Annotated[Listen, BeforeValidator(_listen)]
StreamName = Annotated[str, AfterValidator(_stream_name)]
Token = Annotated[SecretStr, AfterValidator(_token)]


class StreamSettings(GateSettings, Address):
    policy: str = "default"
    priority: int = Field(0, ge=-1000, le=1000)
    timeout_s: float = Field(5.0, ge=0.5, le=120)
    loop: bool = False
    thumbnails: bool = False

    @field_validator("url")
    @classmethod
    def _known_scheme(cls, url: SecretStr) -> SecretStr:
        text = url.get_secret_value()
        scheme = Address(url=url).scheme
        if scheme in _SCHEMES:
            check_host(url)
        elif text != "whip:" and (scheme or not text or re.match(rf"(?i)({'|'.join(_SCHEMES)}|whip):", text)):
            raise ValueError(f'use a file\'s path, "whip:", or SCHEME://HOST/PATH with {", ".join(_SCHEMES)}')
        return url

    @model_validator(mode="after")
    def _publishable(self) -> Self:
        if self.publish:
            check_host(self.publish.url)
            if self.publish.redacted == self.redacted:
                raise ValueError("`publish` must not have the source's own url")
        return self


class MqttSettings(Section):
    """Without a `url`, the embedded broker serves at `listen`."""

    url: SecretStr | None = None
    username: str | None = None
    password: SecretStr | None = None
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    listen: ListenAddress = Listen("127.0.0.1", 1883)
    prefix: str = "filterd"
    extra_events: tuple[Literal["episode", "shot"], ...] = ()
    valid_s: float = Field(15.0, ge=1, le=3600)
    outbox: int = Field(10_000, ge=1, le=1_000_000)

    @field_validator("url")
    @classmethod
    def _mqtt_scheme(cls, url: SecretStr | None) -> SecretStr | None:
        return None if url is None else url_with("mqtt", "mqtts")(url)

    @field_validator("prefix")
    @classmethod
    def _plain_topic(cls, prefix: str) -> str:
        if not re.fullmatch(r"[\w.-]{1,64}(/[\w.-]{1,64}){0,7}", prefix):
            raise ValueError("use letters, digits, '_', '-' and '.', with '/' between levels")
        return prefix

    @model_validator(mode="after")
    def _nothing_ignored(self) -> Self:
        scheme = Address(url=self.url).scheme if self.url else None
        if (self.ca_file or self.cert_file or self.key_file) and scheme != "mqtts":
            raise ValueError("certificates need a `url` that starts with mqtts://")
        if (self.username or self.password) and scheme is None:
            raise ValueError("a login needs the broker's `url`")
        return self


class HttpSettings(Section):
    listen: ListenAddress = Listen("127.0.0.1", 9580)
    view_token: Token | None = None
    publish_token: Token | None = None
    admin_token: Token | None = None


class WebrtcSettings(Section):
    addresses: tuple[IPvAnyAddress, ...] = ()


def _domain(name: str) -> str:
    if not (found := re.fullmatch(r"(?:\*?\.)?([\w-]+(?:\.[\w-]+)*)\.?", name)):
        raise ValueError("write a host's name alone, such as video.example.org")
    return found[1].encode("idna").decode().lower()


class ProxyClients(Section):
    """The policy for anyone who is one of `users`, in one of `groups` or in one of `subnets`."""

    policy: str
    users: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    subnets: tuple[IPvAnyNetwork, ...] = ()

    @model_validator(mode="after")
    def _names_someone(self) -> Self:
        if not (self.users or self.groups or self.subnets):
            raise ValueError("name `users`, `groups` or `subnets`")
        return self


class ProxySettings(Section):
    """The first of `clients` that fits gives the policy, and `policy` is for everyone else."""

    listen: ListenAddress = Listen("127.0.0.1", 1344)
    token: Token | None = None
    policy: str = "default"
    clients: tuple[ProxyClients, ...] = ()
    bypass_hosts: tuple[Annotated[str, AfterValidator(_domain)], ...] = ()
    max_mb: int = Field(64, ge=1, le=1024)
    timeout_s: float = Field(60.0, ge=1, le=600)

    @property
    def policies(self) -> set[str]:
        return {self.policy, *(clients.policy for clients in self.clients)}


class ArchiveSettings(Section):
    shots: bool = True
    sketches: bool = True
    days: float = Field(30, gt=0, le=36_500)
    picture_days: float = Field(7, gt=0, le=36_500)
    max_mb: float = Field(1000, ge=1, le=1e7)


class Config(EngineSettings):
    streams: dict[StreamName, StreamSettings] = Field({}, max_length=MAX_STREAMS)
    playlists: dict[PlaylistName, PlaylistSettings] = Field({}, max_length=100)
    discover: DiscoverSettings | None = None
    mqtt: MqttSettings = MqttSettings()
    http: HttpSettings = HttpSettings()
    webrtc: WebrtcSettings = WebrtcSettings()
    proxy: ProxySettings | None = None
    archive: ArchiveSettings = ArchiveSettings()
    workers: int = Field(default_factory=lambda: len(os.sched_getaffinity(0)), ge=1, le=256)
    state_dir: Path = Field(default_factory=lambda: Path(os.environ.get("STATE_DIRECTORY", "state")))

    @property
    def stream_sections(self) -> dict[tuple[str, ...], StreamSettings | StreamPattern]:
        """Every section that gives streams a policy and a gate, by its place in the file."""
        return {
            **{("streams", name): stream for name, stream in self.streams.items()},
            **{("playlists", name): playlist for name, playlist in self.playlists.items()},
            **({("discover",): self.discover} if self.discover else {}),
        }

    @property
    def most_passing_streams(self) -> int:
        """How many may run at once of the streams that come and go."""
        channels = sum(playlist.max_active for playlist in self.playlists.values())
        return channels + (self.discover.limit(self.workers) if self.discover else 0)

    def playlist_of(self, stream: str) -> str | None:
        """A playlist has the names that start with its own and a dot."""
        playlist, dot, _ = stream.partition(".")
        return playlist if dot and playlist in self.playlists else None
