"""The sections from which streams are made while the daemon runs: IPTV playlists and MediaMTX discovery."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from filterd.config.values import MAX_STREAMS, url_with
from filterd.gate.settings import GateSettings
from filterd.ingest.address import Address

_STREAMS_PER_WORKER = 4


def _playlist_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,23}", name):
        raise ValueError("a playlist's name is up to 24 letters, digits, '_' and '-'")
    return name


def _prefix(prefix: str) -> str:
    if not re.fullmatch(r"[\w-]+(/[\w-]+)*/?", prefix, re.ASCII):
        raise ValueError("write it as the start of a path, such as raw/")
    return prefix.removesuffix("/") + "/"


PlaylistName = Annotated[str, AfterValidator(_playlist_name)]
_Prefix = Annotated[str, AfterValidator(_prefix)]
_WebUrl = Annotated[SecretStr, AfterValidator(url_with("http", "https"))]


class StreamPattern(GateSettings):
    """The settings that a section gives to each of the streams that are made from it."""

    PASSED_ON: ClassVar[set[str]] = {
        "policy",
        "priority",
        "mode",
        "delay_s",
        "max_height",
        "latch_after",
        "latch_score",
        "latch_window_min",
        "thumbnails",
    }

    policy: str = "default"
    priority: int = Field(0, ge=-1000, le=1000)
    thumbnails: bool = False

    @field_validator("publish", mode="before")
    @classmethod
    def _not_for_many(cls, _: Any) -> None:
        raise ValueError("it is for a single stream, under `streams`")


class PlaylistSettings(StreamPattern, Address):
    """An IPTV provider's playlist: where it is, and which of its channels are offered."""

    guide: SecretStr | None = None
    max_active: int = Field(1, ge=1, le=100)
    refresh_h: float = Field(12.0, ge=0.01, le=24 * 365)
    groups: tuple[str, ...] | None = None
    hide_groups: tuple[str, ...] = ()

    @field_validator("url", "guide")
    @classmethod
    def _web_or_file(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None:
            return None
        is_file = not Address(url=url).scheme and not re.match(r"(?i)https?:|$", url.get_secret_value())
        return url if is_file else url_with("http", "https")(url)


class DiscoverSettings(StreamPattern):
    """A MediaMTX server whose streams are discovered. `login_url` is the site's own authentication hook."""

    api: _WebUrl = SecretStr("http://127.0.0.1:9997")
    rtsp: Annotated[SecretStr, AfterValidator(url_with("rtsp", "rtsps"))] = SecretStr("rtsp://127.0.0.1:8554")
    username: str | None = None
    password: SecretStr | None = Field(None, min_length=1)
    ca_file: Path | None = None
    verify_tls: bool = True
    raw: _Prefix = "raw/"
    live: _Prefix = "live/"
    webrtc: bool = True
    max_streams: int | None = Field(None, ge=1, le=MAX_STREAMS)
    kick: bool = False
    login_url: _WebUrl | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.raw.startswith(self.live) or self.live.startswith(self.raw):
            raise ValueError("neither of `raw` and `live` may lie within the other")
        if self.kick and self.latch_after is None:
            raise ValueError("`kick` needs `latch_after`")
        if self.login_url and not (self.username and self.password):
            raise ValueError("`login_url` needs a `username` and `password`, by which filterd knows itself")
        return self

    def limit(self, workers: int) -> int:
        """Returns the most streams that may be discovered with so many workers."""
        return self.max_streams or _STREAMS_PER_WORKER * workers

    def address(self, server: SecretStr, path: str = "") -> Address:
        url = f"{server.get_secret_value().rstrip('/')}/{path}" if path else server.get_secret_value()
        access = self.model_dump(include={"username", "password", "ca_file", "verify_tls"})
        return Address(url=SecretStr(url), **access)
