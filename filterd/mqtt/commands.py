"""Commands over MQTT: overrides, and the choice of a policy. Who may send them is for the broker to say."""

import logging
import math
import time
from collections.abc import Callable, Collection

from filterd.config import MqttSettings
from filterd.state.overrides import Overrides
from filterd.state.streams import StreamStates

log = logging.getLogger(__name__)

MAX_COMMANDS, PER_S = 200, 10.0
_SHOWN = 80


class MqttCommands:
    """Obeys the commands: a word on `<stream>/override/set`, or a policy's name on `<stream>/policy/set`."""

    def __init__(
        self,
        settings: MqttSettings,
        states: StreamStates,
        overrides: Overrides,
        choose_policy: Callable[[str, str], None],
    ) -> None:
        self._settings, self._states = settings, states
        self._overrides, self._choose_policy = overrides, choose_policy
        self._counted_since_s, self._count = -math.inf, 0
        self.subscription = f"{settings.prefix}/+/+/set"

    def on_message(self, topic: str, payload: bytes, retained: bool, policies: Collection[str]) -> None:
        """Obeys or refuses a command. An empty payload is none: it is how a retained one is deleted."""
        if not payload or not self._within_rate_limit():
            return
        stream, kind, _ = topic.split("/")[-3:]
        word = payload.decode(errors="replace").strip()
        words = {"override": ("allow", "block", "end"), "policy": policies}.get(kind)
        if retained:
            refusal = "it is retained, and may be old"
        elif stream not in self._states.streams:
            refusal = "there is no stream of this name"
        elif words is None:
            refusal = "the commands are override and policy"
        elif word not in words:
            refusal = f"it must be one of {', '.join(words)}"
        else:
            return self._obey(stream, kind, word)
        log.warning("refused the command %r on %r: %s", word[:_SHOWN], topic[: 2 * _SHOWN], refusal)

    def _obey(self, stream: str, kind: str, word: str) -> None:
        match kind, word:
            case "override", "allow":
                self._overrides.set(stream, "allow", self._settings.override_s)
            case "override", "block":
                self._overrides.set(stream, "block")
            case "override", "end":
                self._overrides.set(stream, None)
            case "policy", _ if word != self._states.streams[stream].policy:
                log.info("%s: policy %s", stream, word)
                self._choose_policy(stream, word)

    def _within_rate_limit(self) -> bool:
        """Counts a command, and returns whether it may go ahead. Each writes to the disk or the log."""
        if (now_s := time.monotonic()) - self._counted_since_s > PER_S:
            self._counted_since_s, self._count = now_s, 0
        self._count += 1
        if self._count == MAX_COMMANDS + 1:
            log.warning("refusing commands: more than %d came in %.0f s", MAX_COMMANDS, PER_S)
        return self._count <= MAX_COMMANDS
