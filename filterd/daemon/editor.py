"""Takes up what an adult sets in the dashboard, in the way that a reload takes up the file."""

import asyncio
import logging
from functools import partial

from filterd.config.changes import redefined_policies
from filterd.config.edits import EditedConfig, SectionName, Values, save_edits
from filterd.core.errors import ConfigError
from filterd.daemon.config_check import tried_config
from filterd.daemon.reload import Reloader
from filterd.state.streams import StreamStates
from filterd.web.tokens import profile_token_path

log = logging.getLogger(__name__)


class SettingsEditor:
    """Changes the edits of a running daemon. A change is saved and applied whole, or not at all."""

    def __init__(self, reloader: Reloader, states: StreamStates) -> None:
        self._reloader, self._states = reloader, states

    @property
    def settings(self) -> EditedConfig:
        return self._reloader.settings

    async def edit(self, section: SectionName, name: str, values: Values | None) -> None:
        """Sets some keys of an entry, or with None drops its edits. Raises a FilterdError or OSError."""
        async with self._reloader.turn:
            old = self.settings
            new = EditedConfig.of(old.file, old.edits.changed(section, name, values))
            if problem := new.problems.get((section, name)):
                raise ConfigError(problem)
            self._refuse_loss_of_policy(old, new)
            new.refuse_new_problems(old)
            if redefined_policies(old.config, new.config) & new.config.policies.keys():
                await self._reloader.in_job_process(partial(tried_config, new))
            await self._reloader.apply(new, partial(save_edits, new.config.state_dir, new.edits))
            if section == "profiles" and name not in new.config.profiles:
                profile_token_path(new.config.state_dir, name).unlink(missing_ok=True)
            log.info("%s.%s was %s by API", section, name, "dropped" if values is None else "set")

    async def renew_token(self, profile: str) -> None:
        """Gives a profile a new token, and cuts off those who use the old one."""
        async with self._reloader.turn:
            config = self.settings.config
            if profile not in config.profiles or config.profiles[profile].token:
                raise ConfigError("this token is set in the configuration file; change it there")
            await asyncio.to_thread(profile_token_path(config.state_dir, profile).unlink, missing_ok=True)
            await self._reloader.apply(self.settings)

    def _refuse_loss_of_policy(self, old: EditedConfig, new: EditedConfig) -> None:
        lost, config = old.config.policies.keys() - new.config.policies.keys(), old.config
        users = self._states.streams | config.profiles | config.playlists
        if names := [name for name, each in users.items() if each.policy in lost]:
            raise ConfigError(f"this policy is used by {', '.join(names[:5])}; choose another there first")
