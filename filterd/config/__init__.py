"""The configuration: what may be set, and how the file is read."""

from filterd.config.loading import load_config
from filterd.config.schema import ArchiveSettings, Config, HttpSettings, Listen, MqttSettings, StreamSettings
from filterd.config.sites import DiscoverSettings, PlaylistSettings

__all__ = [
    "ArchiveSettings",
    "Config",
    "DiscoverSettings",
    "HttpSettings",
    "Listen",
    "MqttSettings",
    "PlaylistSettings",
    "StreamSettings",
    "load_config",
]
