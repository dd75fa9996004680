"""The `mqtt` section of the configuration: the broker, and what is published to it."""

import re
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from filterd.config.values import Listen, ListenAddress, url_with
from filterd.core.settings import Section
from filterd.ingest.address import Address


class MqttSettings(Section):
    """The `mqtt` section. Without a `url`, the embedded broker serves at `listen`."""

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
    home_assistant: bool = True
    discovery_prefix: str = "homeassistant"
    commands: bool = False
    override_s: float = Field(900.0, ge=1, le=7 * 24 * 3600)

    @field_validator("url")
    @classmethod
    def _mqtt_scheme(cls, url: SecretStr | None) -> SecretStr | None:
        return None if url is None else url_with("mqtt", "mqtts")(url)

    @field_validator("prefix", "discovery_prefix")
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
        if self.commands and scheme is None:
            raise ValueError("`commands` needs a broker's `url`: nobody may publish to the embedded one")
        return self
