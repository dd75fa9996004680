"""Announces each stream and profile to Home Assistant, as a device of its MQTT discovery."""

import hashlib
import json
import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from typing import get_args

from filterd.config import MqttSettings
from filterd.core.events import NOT_CONTENT, UNJUDGED, Message, StreamStatus
from filterd.mqtt.retained import RetainedTopics

_BLOCKED = f"'ON' if value_json.verdict == 'block' and value_json.reason not in {[*NOT_CONTENT]} else 'OFF'"
# Without `valid_until`, whose every refresh would be a row in Home Assistant's history.
_ATTRIBUTES = (
    "{{ ({'verdict': value_json.verdict, 'reason': value_json.reason, 'policy': value_json.policy, "
    f"'unjudged': value_json.reason == '{UNJUDGED}'}} if value_json is defined else {{}}) | tojson }}}}"
)
_CONTROLS = {"override": "button", "end_override": "button", "policy": "select"}
_PROFILE_BUTTONS = {"pause": "Pause", "resume": "Resume", "more": "More time"}


def _template(expression: str) -> str:
    """Returns a template for an expression. A cleared topic is not JSON, and gives the state `unknown`."""
    return f"{{{{ ({expression}) if value_json is defined else 'None' }}}}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


class HomeAssistantDiscovery:
    """Keeps the retained topics by which Home Assistant discovers each stream and profile.

    Daemons with different prefixes can share a broker: each knows its own devices by their ids.
    """

    def __init__(self, settings: MqttSettings, retained: RetainedTopics) -> None:
        self._settings, self._retained = settings, retained
        self._birth = f"{settings.discovery_prefix}/status"
        self._own = f"filterd_{_digest(settings.prefix)}_"
        self._origin = {"name": "filterd", "sw_version": version("filterd")}
        self._policies: list[str] = []
        self._devices: dict[str, Callable[[], Message]] = {}  # by topic
        self.subscriptions = [self._birth, self._topic("+")] if settings.home_assistant else []

    def add(self, stream: str) -> None:
        self._add(self._id(stream), partial(self._stream_device, stream))

    def forget(self, stream: str) -> None:
        self._forget(self._id(stream))

    def add_profile(self, profile: str) -> None:
        self._add(self._id(f"profiles/{profile}"), partial(self._profile_device, profile))

    def forget_profile(self, profile: str) -> None:
        self._forget(self._id(f"profiles/{profile}"))

    def offer(self, policies: Iterable[str]) -> None:
        """Sets the policies that each stream's selector lists."""
        self._policies = list(policies)
        for topic, describe in self._devices.items():
            if (device := describe()) != self._retained.content[topic]:
                self._retained.set(topic, device)

    def _add(self, device_id: str, describe: Callable[[], Message]) -> None:
        if self._settings.home_assistant and (topic := self._topic(device_id)) not in self._devices:
            self._devices[topic] = describe
            self._retained.set(topic, describe())

    def _forget(self, device_id: str) -> None:
        if self._devices.pop(topic := self._topic(device_id), None):
            self._retained.clear(topic)

    def on_message(self, topic: str, payload: bytes, retained: bool) -> None:
        """Announces again when Home Assistant starts, and clears what an earlier run left retained."""
        if topic == self._birth:
            if payload == b"online" and not retained:
                self._retained.resend(self._devices)
        elif retained and payload and topic.split("/")[-2].startswith(self._own):
            if topic in self._devices:
                self._withdraw_controls(topic, payload)
            else:
                self._retained.resend([topic])

    def _withdraw_controls(self, topic: str, earlier: bytes) -> None:
        """Removes the controls that an earlier run announced, if commands are now off.

        An entity that is merely left out stays. It goes when it is sent with nothing but its platform.
        """
        with suppress(ValueError, LookupError, TypeError):
            device, before = self._retained.content[topic], json.loads(earlier)["components"]
            gone = {
                key: {"platform": before[key]["platform"]}
                for key in before
                if key not in device["components"]
            }
            if gone:
                self._retained.set(topic, device | {"components": device["components"] | gone})
                self._retained.set(topic, device)

    def _id(self, stream: str) -> str:
        """Returns a stream's device id. Home Assistant takes fewer characters than a name may have."""
        return f"{self._own}{re.sub(r'[^A-Za-z0-9-]', '_', stream)}_{_digest(stream)}"

    def _topic(self, device_id: str) -> str:
        return f"{self._settings.discovery_prefix}/device/{device_id}/config"

    def _stream_device(self, stream: str) -> Message:
        base = f"{self._settings.prefix}/{stream}"
        entities = self._sensors(base) | (self._controls(base) if self._settings.commands else {})
        return self._device(self._id(stream), stream, "Filtered stream", entities)

    def _profile_device(self, profile: str) -> Message:
        base = f"{self._settings.prefix}/profiles/{profile}"
        sensor = {"platform": "sensor", "state_topic": f"{base}/state"}
        minutes = {"device_class": "duration", "unit_of_measurement": "min"}
        entities: dict[str, Message] = {
            key: sensor | more | {"name": name, "value_template": _template(expression)}
            for key, name, expression, more in (
                ("state", "State", "value_json.state", {}),
                ("watching", "Watching", "(value_json.watching | join(', '))[:255] or 'nothing'", {}),
                ("watched", "Watched today", "value_json.watched_s // 60", minutes),
                (
                    "left",
                    "Time left",
                    "None if value_json.left_s is none else value_json.left_s // 60",
                    minutes,
                ),
            )
        }
        button = {"platform": "button", "command_topic": f"{base}/time/set"}
        for word, name in _PROFILE_BUTTONS.items() if self._settings.commands else ():
            entities[word] = button | {"name": name, "payload_press": word}
        return self._device(self._id(f"profiles/{profile}"), profile, "Profile", entities)

    def _device(self, device_id: str, name: str, model: str, entities: dict[str, Message]) -> Message:
        return {
            "device": {"identifiers": [device_id], "name": f"filterd {name}", "model": model},
            "origin": self._origin,
            "availability": [{"topic": f"{self._settings.prefix}/available"}],
            "availability_mode": "all",
            "qos": 1,
            "components": {key: {**one, "unique_id": f"{device_id}_{key}"} for key, one in entities.items()},
        }

    def _sensors(self, base: str) -> dict[str, Message]:
        attributes = {"json_attributes_topic": f"{base}/verdict", "json_attributes_template": _ATTRIBUTES}
        return {
            "blocked": {
                "platform": "binary_sensor",
                "name": "Blocked",
                "icon": "mdi:eye-off",
                "state_topic": f"{base}/verdict",
                "value_template": _template(_BLOCKED),
                "expire_after": math.ceil(self._settings.valid_s),
                **attributes,
            },
            "genre": {
                "platform": "sensor",
                "name": "Genre",
                "icon": "mdi:television-classic",
                "state_topic": f"{base}/genre",
                "value_template": _template("value_json.genre"),
            },
            "status": {
                "platform": "sensor",
                "name": "Status",
                "device_class": "enum",
                "options": list(get_args(StreamStatus)),
                "state_topic": f"{base}/status",
                "value_template": _template("value_json.status"),
                **attributes,
            },
        }

    def _controls(self, base: str) -> dict[str, Message]:
        button = {"command_topic": f"{base}/override/set"}
        controls: dict[str, Message] = {
            "override": {"name": "Allow for now", "payload_press": "allow", **button},
            "end_override": {"name": "End override", "payload_press": "end", **button},
            "policy": {
                "name": "Policy",
                "options": self._policies,
                "command_topic": f"{base}/policy/set",
                "state_topic": f"{base}/verdict",
                "value_template": _template("value_json.policy"),
            },
        }
        return {key: {"platform": _CONTROLS[key], **control} for key, control in controls.items()}
