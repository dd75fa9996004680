"""Commands over MQTT: overrides, and the choice of a policy. Who may send them is for the broker to say."""

import logging
import math
import time
from collections.abc import Callable, Collection

from filterd.config import MqttSettings
from filterd.state.overrides import Overrides
from filterd.state.profiles import ProfileStates
from filterd.state.streams import StreamStates

log = logging.getLogger(__name__)

MAX_COMMANDS, PER_S = 200, 10.0
_SHOWN = 80


class MqttCommands:
    """Obeys the commands: a word on `<stream>/override/set`, or a policy's name on `<stream>/policy/set`.

    A word on `profiles/<profile>/time/set` pauses a profile, resumes it or gives it more time.
    """

    def __init__(
        self,
        settings: MqttSettings,
        states: StreamStates,
        overrides: Overrides,
        choose_policy: Callable[[str, str], None],
        profiles: ProfileStates,
    ) -> None:
        self._profiles = profiles
        self._settings, self._states = settings, states
        self._overrides, self._choose_policy = overrides, choose_policy
        self._counted_since_s, self._count = -math.inf, 0
        self.subscriptions = [f"{settings.prefix}/+/+/set", f"{settings.prefix}/profiles/+/time/set"]

    def on_message(self, topic: str, payload: bytes, retained: bool, policies: Collection[str]) -> None:
        """Obeys or refuses a command. An empty payload is none: it is how a retained one is deleted."""
        if not payload or not self._within_rate_limit():
            return
        *section, name, kind, _ = topic.removeprefix(f"{self._settings.prefix}/").split("/")
        word = payload.decode(errors="replace").strip()
        words = {"override": ("allow", "block", "end"), "policy": policies}.get(kind)
        words = ("pause", "resume", "more") if section else words
        if retained:
            refusal = "it is retained, and may be old"
        elif name not in (self._profiles.latest if section else self._states.streams):
            refusal = f"there is no {'profile' if section else 'stream'} of this name"
        elif words is None:
            refusal = "the commands are override and policy"
        elif word not in words:
            refusal = f"it must be one of {', '.join(words)}"
        else:
            return self._obey(name, kind, word)
        log.warning("refused the command %r on %r: %s", word[:_SHOWN], topic[: 2 * _SHOWN], refusal)

    def _obey(self, name: str, kind: str, word: str) -> None:
        match kind, word:
            case "override", "allow":
                self._overrides.set(name, "allow", self._settings.override_s)
            case "override", "block":
                self._overrides.set(name, "block")
            case "override", "end":
                self._overrides.set(name, None)
            case "time", "more":
                self._profiles.give_time(name, self._settings.override_s)
            case "time", _:
                self._profiles.pause(name, word == "pause")
            case "policy", _ if word != self._states.streams[name].policy:
                log.info("%s: policy %s", name, word)
                self._choose_policy(name, word)

    def _within_rate_limit(self) -> bool:
        """Counts a command, and returns whether it may go ahead. Each writes to the disk or the log."""
        if (now_s := time.monotonic()) - self._counted_since_s > PER_S:
            self._counted_since_s, self._count = now_s, 0
        self._count += 1
        if self._count == MAX_COMMANDS + 1:
            log.warning("refusing commands: more than %d came in %.0f s", MAX_COMMANDS, PER_S)
        return self._count <= MAX_COMMANDS
