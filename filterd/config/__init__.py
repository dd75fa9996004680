"""The configuration: what may be set, and how the file is read."""

from filterd.config.loading import load_config
from filterd.config.mqtt import MqttSettings
from filterd.config.schema import ArchiveSettings, ClusterSettings, Config, HttpSettings, StreamSettings
from filterd.config.sites import DiscoverSettings, PlaylistSettings
from filterd.config.values import Listen

__all__ = [
    "ArchiveSettings",
    "ClusterSettings",
    "Config",
    "DiscoverSettings",
    "HttpSettings",
    "Listen",
    "MqttSettings",
    "PlaylistSettings",
    "StreamSettings",
    "load_config",
]
