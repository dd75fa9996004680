"""Every setting of the daemon. config.yaml explains them."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    IPvAnyAddress,
    IPvAnyNetwork,
    SecretStr,
    field_validator,
    model_validator,
)

from filterd.config.mqtt import MqttSettings
from filterd.config.notify import NotifyAddresses
from filterd.config.profiles import MAX_PROFILES, ProfileName, ProfileSettings
from filterd.config.sites import DiscoverSettings, PlaylistName, PlaylistSettings, StreamPattern
from filterd.config.values import (
    LISTEN_VARIABLE,
    MAX_STREAMS,
    Listen,
    ListenAddress,
    Token,
    check_host,
    is_stream_name,
)
from filterd.core.settings import Section
from filterd.engine import EngineSettings
from filterd.gate.settings import GateSettings
from filterd.ingest.address import Address
from filterd.ingest.opening import PULLED_SCHEMES

MAX_PLAYLISTS = 100
_SCHEMES = (*PULLED_SCHEMES, "whep", "wheps")


def _stream_name(name: str) -> str:
    if not is_stream_name(name):
        raise ValueError(
            "a stream's name is up to 64 letters, digits, '_', '-' and '.', "
            "starts with a letter or digit, and is not 'available'"
        )
    return name


StreamName = Annotated[str, AfterValidator(_stream_name)]


class StreamSettings(GateSettings, Address):
    """The settings of one stream: its source, its policy and its gate."""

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
            if self.publish.label == self.label:
                raise ValueError("`publish` must not have the source's own url")
        return self


class HttpSettings(Section):
    """The `http` section: where the HTTP server listens, and its tokens."""

    listen: ListenAddress = Field(
        default_factory=lambda: os.environ.get(LISTEN_VARIABLE, "127.0.0.1:9580"), validate_default=True
    )
    view_token: Token | None = None
    publish_token: Token | None = None
    admin_token: Token | None = None


class WebrtcSettings(Section):
    """The `webrtc` section: the local addresses for media, by default all."""

    addresses: tuple[IPvAnyAddress, ...] = ()


def _domain(name: str) -> str:
    if not (found := re.fullmatch(r"(?:\*?\.)?([\w-]+(?:\.[\w-]+)*)\.?", name)):
        raise ValueError("write a host's name alone, such as video.example.org")
    return found[1].encode("idna").decode().lower()


Domain = Annotated[str, AfterValidator(_domain)]


class ProxyClients(Section):
    """The policy or profile for anyone who is one of `users`, in one of `groups` or in one of `subnets`."""

    policy: str | None = None
    profile: str | None = None
    users: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    subnets: tuple[IPvAnyNetwork, ...] = ()

    @model_validator(mode="after")
    def _names_someone(self) -> Self:
        if not (self.users or self.groups or self.subnets):
            raise ValueError("name `users`, `groups` or `subnets`")
        if (self.policy is None) == (self.profile is None):
            raise ValueError("give either `policy` or `profile`")
        return self


class ProxySettings(Section):
    """The `proxy` section: the ICAP service for web proxies.

    The first of `clients` that fits gives the policy, and `policy` is for everyone else. In the mode
    `monitor`, blocks are only reported.
    """

    listen: ListenAddress = Listen("127.0.0.1", 1344)
    token: Token | None = None
    policy: str = "default"
    mode: Literal["filter", "monitor"] = "filter"
    clients: tuple[ProxyClients, ...] = ()
    bypass_hosts: tuple[Domain, ...] = ()
    max_mb: int = Field(64, ge=1, le=1024)
    timeout_s: float = Field(60.0, ge=1, le=600)


class ArchiveSettings(Section):
    """The `archive` section: what is kept, for how long, and in how much room."""

    shots: bool = True
    sketches: bool = True
    days: float = Field(30, gt=0, le=36_500)
    picture_days: float = Field(7, gt=0, le=36_500)
    max_mb: float = Field(1000, ge=1, le=1e7)


class ReviewSettings(Section):
    """The `review` section: for how long a few frames of each block are held in memory."""

    minutes: float = Field(30, gt=0, le=24 * 60)


class ClusterSettings(Section):
    """The `cluster` section: workers on other machines.

    `address` is the head of a Ray cluster. There is a worker for each of its CPUs, up to `workers`.
    """

    address: ListenAddress
    workers: int = Field(MAX_STREAMS, ge=1, le=MAX_STREAMS)


class Config(EngineSettings):
    """The whole configuration file."""

    streams: dict[StreamName, StreamSettings] = Field({}, max_length=MAX_STREAMS)
    playlists: dict[PlaylistName, PlaylistSettings] = Field({}, max_length=MAX_PLAYLISTS)
    profiles: dict[ProfileName, ProfileSettings] = Field({}, max_length=MAX_PROFILES)
    discover: DiscoverSettings | None = None
    mqtt: MqttSettings = MqttSettings()
    http: HttpSettings = Field(default_factory=HttpSettings)
    webrtc: WebrtcSettings = WebrtcSettings()
    proxy: ProxySettings | None = None
    archive: ArchiveSettings = ArchiveSettings()
    review: ReviewSettings | None = None
    notify: NotifyAddresses = ()
    cluster: ClusterSettings | None = None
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
    def proxy_policies(self) -> set[str]:
        """The policies by which the proxy judges."""
        return {self.proxy.policy, *map(self.policy_for, self.proxy.clients)} if self.proxy else set()

    def policy_for(self, clients: ProxyClients) -> str:
        if self.proxy and clients.profile:  # a profile that is left out for a fault gets no video anyway
            return (
                self.profiles[clients.profile].policy
                if clients.profile in self.profiles
                else self.proxy.policy
            )
        return clients.policy or "default"

    @property
    def most_transient_streams(self) -> int:
        """How many may run at once of the streams that come and go."""
        channels = sum(playlist.max_active for playlist in self.playlists.values())
        return channels + (self.discover.limit(self.workers) if self.discover else 0)

    def claim_on(self, stream: str) -> str | None:
        """Returns why this name is the configuration's own, if it is."""
        if stream in self.streams:
            return "the configuration file has a stream of this name"
        return self.playlist_claim_on(stream)

    def playlist_claim_on(self, stream: str) -> str | None:
        """Returns why this name is a playlist's, if it is.

        A playlist has all the names that start with its own and a dot.
        """
        playlist, dot, _ = stream.partition(".")
        if dot and playlist in self.playlists:
            return f"names that start with '{playlist}.' are the playlist's"
        return None
