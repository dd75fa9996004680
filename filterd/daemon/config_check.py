"""Reads and tries a new configuration. This runs in a `JobProcess`, since models take seconds and memory."""

import os
from pathlib import Path

from filterd.config import Config, StreamSettings, load_config
from filterd.config.changes import models_differ, redefined_policies, refuse_fixed_keys
from filterd.config.edits import EditedConfig
from filterd.core.errors import ModelError
from filterd.engine import Engine
from filterd.supervisor.gates import refuse_short_delays


def checked_config(
    path: Path | None,
    environment: dict[str, str],
    old: EditedConfig,
    added: dict[str, StreamSettings],
    in_force: set[str],
) -> EditedConfig:
    """Returns the file's configuration with its edits, or raises a FilterdError if it cannot follow `old`."""
    os.environ.clear()
    os.environ.update(environment)
    new = EditedConfig.of(load_config(path), old.edits)
    refuse_fixed_keys(old.config, new.config)
    new.refuse_new_problems(old)
    return tried_config(new, old, added, in_force)


def tried_config(
    settings: EditedConfig, before: EditedConfig, added: dict[str, StreamSettings], in_force: set[str]
) -> EditedConfig:
    """Returns the settings, or raises a FilterdError if the models cannot carry out what is new in them.

    `added` are the API's streams, and `in_force` the policies by which streams are being judged.
    """
    old, new = before.config, settings.config
    policies = _policies_at_stake(old, new, in_force)
    if policies or models_differ(old, new):
        warnings = Engine(new).check(policies)
        if warnings and new.models.dir != old.models.dir:
            raise ModelError(f"models.dir: {warnings[0]}")
        refuse_short_delays(new.model_copy(update={"streams": added | new.streams}))
    return settings


def _policies_at_stake(old: Config, new: Config, in_force: set[str]) -> set[str]:
    """Returns the policies that must be tried before the change is accepted.

    One that was at fault before, and that nobody has touched, stands in the way of no other change.
    """
    before, sections = old.stream_sections, new.stream_sections
    proxy = new.proxy_policies
    in_use = {*in_force, *proxy, *(each.policy for each in (*sections.values(), *new.profiles.values()))}
    dropped_topics = old.topics.keys() - new.topics.keys()
    return new.policies.keys() & {
        *(name for name, policy in new.policies.items() if policy != old.policies.get(name)),
        *(section.policy for place, section in sections.items() if section != before.get(place)),
        *(each.policy for name, each in new.profiles.items() if each != old.profiles.get(name)),
        *(proxy if new.proxy != old.proxy else ()),
        *(redefined_policies(old, new) & in_use),
        *(name for name, policy in new.policies.items() if policy.all_rules.topics & dropped_topics),
    }
