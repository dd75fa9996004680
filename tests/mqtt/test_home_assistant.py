import json
import re
from contextlib import suppress

import jinja2
import pytest

from filterd.config import MqttSettings
from filterd.core.events import Genre, Status, Verdict
from filterd.mqtt.home_assistant import HomeAssistantDiscovery
from filterd.mqtt.retained import RetainedTopics
from tests.support.daemon import Filterd, Subscriber
from tests.support.footage import with_faces, write_video
from tests.support.publishing import publishing, retained, until
from tests.support.servers import wait_for
from tests.support.states import MeteredStates

# The topics that Home Assistant's discovery takes.
DISCOVERY = re.compile(r"homeassistant/device/[a-zA-Z0-9_-]+/config")
CONTROLLED = MqttSettings(url="mqtt://127.0.0.1", commands=True)


def announced(settings, *streams):
    discovery = HomeAssistantDiscovery(settings, mirror := RetainedTopics())
    for stream in streams:
        discovery.add(stream)
    return mirror.content


def rendered(template, payload):
    """As Home Assistant does it: `value_json` exists only if the payload is JSON."""
    variables = {"value": payload}
    with suppress(ValueError):
        variables["value_json"] = json.loads(payload)
    return jinja2.Template(template, undefined=jinja2.StrictUndefined).render(variables)


def devices(broker):
    return {topic: json.loads(text) for topic, text in retained(broker).items() if DISCOVERY.fullmatch(topic)}


@pytest.mark.parametrize(
    ("verdict", "reason", "blocked"),
    [
        ("block", "explicit", "ON"),
        ("block", "genre:commercial", "ON"),
        ("allow", "clean", "OFF"),
        ("block", "unjudged", "OFF"),
        ("block", "override", "OFF"),
    ],
)
def test_blocked_means_content_and_unjudged_shows_under_status(verdict, reason, blocked):
    (device,), states = announced(CONTROLLED, "tv").values(), MeteredStates()
    states.add("tv", "strict", "block")
    genre = Genre("news", (), 1, 0, 1, "news", (), 1)
    states.update("tv", Status("live"), 1, [Verdict(verdict, reason, "strict", 0, 1), genre])
    topics = {
        f"filterd/tv/{kind}": json.dumps(event.message) for kind, event in states.streams["tv"].latest.items()
    }
    entities = {key: entity for key, entity in device["components"].items() if "state_topic" in entity}
    states = {key: rendered(e["value_template"], topics[e["state_topic"]]) for key, e in entities.items()}
    assert states == {"blocked": blocked, "genre": "news", "status": "live", "policy": "strict"}
    status = entities["status"]
    attributes = rendered(status["json_attributes_template"], topics[status["json_attributes_topic"]])
    expected = {"verdict": verdict, "reason": reason, "policy": "strict", "unjudged": reason == "unjudged"}
    assert json.loads(attributes) == expected
    assert {rendered(entity["value_template"], "") for entity in entities.values()} == {"None"}
    assert rendered(status["json_attributes_template"], "") == "{}"


async def test_a_profile_is_a_device_until_it_is_removed(tmp_path, mosquitto):
    settings = MqttSettings(url=mosquitto.url, commands=True)
    async with publishing(settings, tmp_path, [], ["Zoë"]) as states:
        states.profiles.count({"Zoë": {"tv": "news"}}, 150)
        await until(lambda: "tv" in retained(mosquitto).get("filterd/profiles/Zoë/state", ""))
        (device,), topics = devices(mosquitto).values(), retained(mosquitto)
    sensors = {key: entity for key, entity in device["components"].items() if "state_topic" in entity}
    shown = {key: rendered(e["value_template"], topics[e["state_topic"]]) for key, e in sensors.items()}
    assert shown == {"state": "watching", "watching": "tv", "watched": "2", "left": "None"}
    assert device["components"]["pause"]["command_topic"] == "filterd/profiles/Zoë/time/set"
    async with publishing(settings, tmp_path, []):
        await until(lambda: list(retained(mosquitto)) == ["filterd/available"])


def test_every_name_and_prefix_gives_ids_of_its_own():
    names = ["a.b", "a_b", "A_b", "küche", "居間", "客厅"]
    found = announced(MqttSettings(), *names) | announced(MqttSettings(prefix="site/b"), *names)
    assert all(map(DISCOVERY.fullmatch, found))
    assert len({e["unique_id"] for device in found.values() for e in device["components"].values()}) == 12 * 3
    assert not announced(MqttSettings(home_assistant=False), "tv")


async def test_devices_follow_the_streams_and_leave_those_of_others_alone(tmp_path, mosquitto):
    def names():
        return sorted(device["device"]["name"] for device in devices(mosquitto).values())

    async with publishing(MqttSettings(url=mosquitto.url, prefix="other"), tmp_path, ["theirs"]):
        await until(names)
    settings = MqttSettings(url=mosquitto.url)
    async with publishing(settings, tmp_path, ["tv", "dropped"]):
        await until(lambda: len(names()) == 3)
    with Subscriber(mosquitto.port) as heard:
        async with publishing(settings, tmp_path, ["tv", "removed"]) as states:
            await until(lambda: names() == ["filterd removed", "filterd theirs", "filterd tv"])
            states.remove("removed")
            await until(lambda: names() == ["filterd theirs", "filterd tv"])
            (topic,) = announced(settings, "tv")
            await until(lambda: len(heard.texts(topic)) == 2)
            heard.client.publish("homeassistant/status", "online")
            await until(lambda: len(heard.texts(topic)) == 3)
    assert len(set(heard.texts(topic))) == 1


async def test_controls_are_withdrawn_when_commands_are_switched_off(tmp_path, mosquitto):
    async with publishing(MqttSettings(url=mosquitto.url, commands=True), tmp_path):
        ((topic, before),) = (await until(lambda: devices(mosquitto))).items()
    assert before["components"]["policy"]["options"] == ["default", "strict"]
    with Subscriber(mosquitto.port) as heard:
        async with publishing(MqttSettings(url=mosquitto.url), tmp_path):
            await until(lambda: any('"policy": {"platform": "select"}' in t for t in heard.texts(topic)))
    assert set(devices(mosquitto)[topic]["components"]) == {"blocked", "genre", "status"}


def test_the_button_and_the_selector_steer_a_running_daemon(tmp_path, mosquitto):
    video = write_video(tmp_path / "face.mp4", with_faces(2, [(0, 2)], 10), 10)
    streams, mqtt = {"tv": {"url": str(video), "loop": True}}, {"url": mosquitto.url, "commands": True}
    with Subscriber(mosquitto.port) as heard, Filterd(tmp_path, streams, mqtt=mqtt) as daemon:
        daemon.wait_for_verdict("tv", "block FACE")
        (device,) = wait_for(lambda: devices(mosquitto)).values()
        entities = device["components"]
        for key, outcome in (("override", "allow override"), ("end_override", "block FACE")):
            heard.client.publish(entities[key]["command_topic"], entities[key]["payload_press"])
            daemon.wait_for_verdict("tv", outcome)
        assert set(entities["policy"]["options"]) == {"default", "strict", "faces"}
        heard.client.publish(entities["policy"]["command_topic"], "default")
        daemon.wait_for_verdict("tv", "allow clean")
        daemon.kill()
        daemon.start()
        assert json.loads(daemon.get("/v1/streams/tv/verdict?token=view")[1])["policy"] == "default"
