from datetime import UTC, datetime

import pytest

from filterd.config import MqttSettings
from filterd.mqtt import commands
from tests.support.daemon import Subscriber
from tests.support.publishing import publishing, until


@pytest.fixture
def heard(mosquitto):
    with Subscriber(mosquitto.port) as subscriber:
        yield subscriber


def actions(heard):
    return [event["action"] for event in heard.events("filterd/tv/events", "override")]


async def test_commands_are_off_by_default(tmp_path, mosquitto, heard):
    async with publishing(MqttSettings(url=mosquitto.url), tmp_path) as states:
        await until(lambda: heard.texts("filterd/available"))
        heard.client.publish("filterd/tv/override/set", "block")
        # The daemon answers this, so it has had all that came before.
        heard.client.publish("filterd/available", "offline")
        await until(lambda: len(heard.texts("filterd/available")) == 3)
        assert states.streams["tv"].forced is None


async def test_retained_and_bad_commands_are_refused_and_logged(tmp_path, mosquitto, heard, caplog):
    heard.client.publish("filterd/tv/override/set", "block", 1, retain=True).wait_for_publish()
    settings = MqttSettings(url=mosquitto.url, commands=True, override_s=60)
    async with publishing(settings, tmp_path) as states:
        await until(lambda: heard.texts("filterd/available"))
        for topic, payload, retain in [
            ("tv/policy", "strict", True),
            ("tv/policy", "", True),
            ("tv/policy", "lenient", False),
            ("radio/override", "allow", False),
            ("tv/volume", "11", False),
            ("tv/override", b"\xff\nforged line" + bytes(100_000), False),
            ("tv/override", "allow\n", False),
        ]:
            heard.client.publish(f"filterd/{topic}/set", payload, 1, retain)
        await until(lambda: actions(heard))
        assert states.streams["tv"].policy == "default"
    (override,) = heard.events("filterd/tv/events", "override")
    assert override["action"] == "allow"
    assert 0 < (datetime.fromisoformat(override["until"]) - datetime.now(UTC)).total_seconds() <= 60
    refusals = [line for line in caplog.messages if line.startswith("refused")]
    assert [line.rpartition(": ")[2] for line in refusals] == [
        *["it is retained, and may be old"] * 2,
        "it must be one of default, strict",
        "there is no stream of this name",
        "the commands are override and policy",
        "it must be one of allow, block, end",
    ]
    assert all(len(line) < 500 and "\n" not in line for line in refusals)


async def test_a_flood_of_commands_is_refused(tmp_path, mosquitto, heard, caplog, monkeypatch):
    monkeypatch.setattr(commands, "MAX_COMMANDS", 3)
    monkeypatch.setattr(commands, "PER_S", 600)
    async with publishing(MqttSettings(url=mosquitto.url, commands=True), tmp_path):
        await until(lambda: heard.texts("filterd/available"))
        for _ in range(10):
            heard.client.publish("filterd/tv/override/set", "block")
        await until(lambda: "refusing commands" in caplog.text)
    await until(lambda: heard.texts("filterd/available")[-1] == "offline")
    assert actions(heard) == ["block"] * 3


async def test_a_profile_is_paused_and_resumed(tmp_path, mosquitto, heard, caplog):
    def states():
        return [event["state"] for event in heard.events("filterd/profiles/ana/events")]

    async with publishing(MqttSettings(url=mosquitto.url, commands=True), tmp_path, profiles=["ana"]):
        await until(lambda: heard.texts("filterd/available"))
        for name, word in [
            ("tv", "pause"),
            ("ana", "block"),
            *(("ana", w) for w in ("pause", "resume", "pause", "more")),
        ]:
            heard.client.publish(f"filterd/profiles/{name}/time/set", word, 1)
        await until(lambda: len(states()) == 5)
    assert states() == ["idle", "paused", "idle", "paused", "idle"]
    assert "no profile of this name" in caplog.text
    assert "one of pause, resume, more" in caplog.text
