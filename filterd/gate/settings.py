"""How a stream is gated."""

from typing import Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from filterd.core.errors import ConfigError
from filterd.core.settings import Section
from filterd.ingest.address import Address

MAX_DELAY_S = 15.0


class PublishSettings(Address):
    """An RTSP server to publish to. With `webrtc`, the codecs are those that it can pass on to browsers."""

    webrtc: bool = True

    @field_validator("url")
    @classmethod
    def _rtsp(cls, url: SecretStr) -> SecretStr:
        if Address(url=url).scheme not in ("rtsp", "rtsps"):
            raise ValueError("it must start with rtsp:// or rtsps://")
        return url


class GateSettings(Section):
    """The settings of a stream's gate: its mode, its delay and where its output goes."""

    mode: Literal["hold", "react", "monitor"] = "hold"
    delay_s: float | None = Field(None, ge=0, le=MAX_DELAY_S)
    max_height: int | None = Field(None, ge=64, le=4352)
    latch_after: int | None = Field(None, ge=1)
    latch_score: float = Field(0.0, ge=0, le=1)
    latch_window_min: float = Field(60.0, gt=0, le=10 * 365 * 24 * 60)
    publish: PublishSettings | None = None

    @model_validator(mode="after")
    def _nothing_ignored(self) -> Self:
        if self.delay_s is not None and self.mode != "hold":
            raise ValueError(f"`delay_s` has no effect in mode {self.mode}")
        if self.latch_after is not None and self.mode == "monitor":
            raise ValueError("`latch_after` has no effect in mode monitor")
        if self.latch_after is None and self.latch_score:
            raise ValueError("`latch_score` needs `latch_after`")
        return self

    def delay_for(self, needed_s: float) -> float:
        """Returns how long video is held under a policy whose evidence takes `needed_s` to arrive."""
        if self.mode != "hold":
            return 0.0
        if self.delay_s is not None and self.delay_s < needed_s:
            raise ConfigError(
                f"delay_s is {self.delay_s:g}, but the policy needs {needed_s:g} s to judge a frame; "
                "raise it, leave it out, or use mode react"
            )
        return self.delay_s or needed_s
