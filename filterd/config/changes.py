"""What differs between two configurations, and whether a running daemon can follow."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from filterd.config.schema import Config
from filterd.core.errors import ConfigError

# Any other key needs a restart, so that a new one is never ignored.
_LIVE = {
    *(
        "streams",
        "playlists",
        "profiles",
        "discover",
        "policies",
        "topics",
        "sensitivity",
        "detector",
        "models",
        "notify",
    ),
    *("http.view_token", "http.publish_token", "http.admin_token"),
    *("proxy.policy", "proxy.mode", "proxy.clients", "proxy.bypass_hosts", "proxy.max_mb", "proxy.timeout_s"),
}


def changed_keys(old: Any, new: Any, path: str = "") -> Iterator[str]:
    """Yields the dotted name of each key that differs. A key that can be reloaded counts as a whole."""
    if path not in _LIVE and isinstance(old, BaseModel) and isinstance(new, BaseModel):
        for key, value in old:
            yield from changed_keys(value, getattr(new, key), f"{path}.{key}".removeprefix("."))
    elif old != new:
        yield path


def refuse_fixed_keys(old: Config, new: Config) -> None:
    """Raises ConfigError if a key has changed that only a restart can change."""
    if fixed := [key for key in changed_keys(old, new) if key not in _LIVE]:
        raise ConfigError(f"a change of {', '.join(fixed)} needs a restart")


def models_differ(old: Config, new: Config) -> bool:
    return (old.detector, old.models) != (new.detector, new.models)


def meaning_of_policy(config: Config, name: str) -> dict[str, Any] | None:
    """Returns all the settings that decide how a policy judges, or None if there is no such policy."""
    if not (policy := config.policies.get(name)):
        return None
    topics = {topic: config.topics.get(topic) for topic in sorted(policy.all_rules.topics)}
    return dict(
        policy, sensitivity=policy.sensitivity or config.sensitivity, topics=topics, allowance_min=None
    )


def redefined_policies(old: Config, new: Config) -> set[str]:
    """Returns the policies that judge differently, or that only one of the two configurations has."""
    names = old.policies.keys() | new.policies.keys()
    differing = {name for name in names if meaning_of_policy(old, name) != meaning_of_policy(new, name)}
    return names if models_differ(old, new) else differing


def same_but_for_policy(old: BaseModel, new: BaseModel) -> bool:
    """Returns whether a stream or a playlist can take its new settings without connecting again."""
    return dict(old, policy=None) == dict(new, policy=None)
