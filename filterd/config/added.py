"""Streams that were added through the API. They are kept in `state_dir`, with their passwords."""

import json
from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationError, model_validator

from filterd.config.schema import StreamName, StreamSettings
from filterd.core.errors import ConfigError
from filterd.core.files import replacing
from filterd.core.settings import Section

_NOT_BY_API = ("ca_file", "loop", "publish")


class NetworkStream(StreamSettings):
    """The settings of a stream that is added through the API, which may name no file.

    Whoever holds the admin token must not thereby read this machine's files.
    """

    @model_validator(mode="after")
    def _no_files(self) -> Self:
        if not self.scheme:
            raise ValueError('url: it must be a network address, or "whip:"')
        if named := self.model_fields_set.intersection(_NOT_BY_API):
            raise ValueError(f"{min(named)}: it can be set only in the configuration file")
        return self


class _StreamsFile(Section):
    """The contents of `streams.json`."""

    format: Literal[1]
    streams: dict[StreamName, NetworkStream]


def load_added(state_dir: Path) -> dict[str, NetworkStream]:
    path = state_dir / "streams.json"
    try:
        return _StreamsFile.model_validate_json(path.read_bytes()).streams
    except FileNotFoundError, NotADirectoryError:
        return {}
    except OSError, ValidationError:
        raise ConfigError(f"{path} cannot be read; delete it to drop the streams added by API") from None


def save_added(state_dir: Path, streams: dict[str, NetworkStream]) -> None:
    """Writes the streams to `streams.json` in `state_dir`. Raises `OSError`."""
    given = {name: stream.model_dump(exclude_unset=True) for name, stream in streams.items()}
    state_dir.mkdir(0o700, parents=True, exist_ok=True)
    with replacing(state_dir / "streams.json", 0o600) as draft:
        draft.write_text(json.dumps({"format": 1, "streams": given}, default=lambda s: s.get_secret_value()))
