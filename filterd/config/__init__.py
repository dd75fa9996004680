"""The configuration: what may be set, and how the file is read."""

from filterd.config.loading import load_config
from filterd.config.schema import ArchiveSettings, Config, HttpSettings, Listen, MqttSettings, StreamSettings

__all__ = [
    "ArchiveSettings",
    "Config",
    "HttpSettings",
    "Listen",
    "MqttSettings",
    "StreamSettings",
    "load_config",
]
