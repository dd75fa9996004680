import asyncio
import gc
import json
import signal
from datetime import UTC, datetime

import paho.mqtt.publish
import pytest

from filterd.config import MqttSettings
from filterd.core.events import Shot, Status
from filterd.mqtt import client, publisher
from tests.support.daemon import Filterd, Subscriber
from tests.support.footage import with_faces, write_video
from tests.support.publishing import connected, decide, publishing, retained, until
from tests.support.servers import Mosquitto, wait_for


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(client, "_TIMEOUT_S", 1.0)
    monkeypatch.setattr(publisher, "_RETRY_S", 0.25)
    monkeypatch.setattr(publisher, "HOLD_S", 0)


def alternate(states, count):
    """Starts with an allow, and for an even count ends with a block."""
    for since in range(1, count + 1):
        decide(states, "allow" if since % 2 else "block", since)


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("fault", ["kill", "freeze"])
async def test_events_wait_for_the_broker_and_no_old_allow_is_retained(tmp_path, caplog, fault):
    with (
        Mosquitto(tmp_path, persistent=True) as broker,
        Subscriber(broker.port, client_id="test", clean_session=False) as heard,
    ):
        async with publishing(MqttSettings(url=broker.url, valid_s=1), tmp_path) as states:
            await until(lambda: heard.verdicts("tv"))
            getattr(broker, fault)()
            await connected(states, False)
            alternate(states, 50)
            await asyncio.sleep(2 if fault == "freeze" else 0)  # leaves an abandoned connection behind
            broker.start() if fault == "kill" else broker.thaw()
            await until(lambda: len(heard.verdicts("tv")) == 51)
            assert [event["since"] for event in heard.verdicts("tv")] == list(range(51))
            assert [event["since"] for event in heard.events("filterd/tv/verdict")] == [0, 50]
            await until(lambda: retained(broker)["filterd/available"] == "online")
    gc.collect()
    assert "never retrieved" not in caplog.text


async def test_a_broker_that_forgot_everything_is_told_again(tmp_path, mosquitto, monkeypatch):
    monkeypatch.setattr(publisher, "HOLD_S", 600)
    async with publishing(MqttSettings(url=mosquitto.url), tmp_path) as states:
        await until(lambda: "filterd/available" in retained(mosquitto))
        topics = set(retained(mosquitto))
        mosquitto.kill()
        await connected(states, False)
        alternate(states, 4)
        mosquitto.start()
        await until(lambda: set(retained(mosquitto)) == topics)
        assert json.loads(retained(mosquitto)["filterd/tv/verdict"])["since"] == 4
        # It is back later than the daemon, and the events were held for it. Stopping lets them go.
        heard = Subscriber(mosquitto.port).__enter__()
    await until(lambda: heard.texts("filterd/available")[-1:] == ["offline"])
    heard.__exit__()
    assert [event["since"] for event in heard.verdicts("tv")][-4:] == [1, 2, 3, 4]


async def test_the_verdict_topic_gets_every_block_and_no_overtaken_allow(tmp_path, mosquitto):
    with Subscriber(mosquitto.port) as heard:
        async with publishing(MqttSettings(url=mosquitto.url), tmp_path) as states:
            await until(lambda: heard.texts("filterd/available"))
            alternate(states, 3)
        await until(lambda: heard.texts("filterd/available")[-1] == "offline")
    assert [event["since"] for event in heard.events("filterd/tv/verdict")] == [0, 2, 3]


async def test_retained_state_is_refreshed_and_leftovers_are_cleared(tmp_path, mosquitto):
    old = [(f"filterd/{topic}", '{"id": 0}', 1, True) for topic in ("gone/verdict", "tv/genre", "tv/verdict")]
    paho.mqtt.publish.multiple(old, "127.0.0.1", mosquitto.port)
    with Subscriber(mosquitto.port) as heard:
        async with publishing(MqttSettings(url=mosquitto.url, valid_s=1), tmp_path) as states:
            began = datetime.now(UTC)
            states.update("tv", Status("live"), 1, [Shot(0, 1, "start")])
            await until(lambda: len(heard.texts("filterd/tv/verdict")) > 3)
            first, *_, last = map(json.loads, heard.texts("filterd/tv/verdict")[1:])
            assert first["id"] == last["id"]
            assert (
                began
                < datetime.fromisoformat(first["valid_until"])
                < datetime.fromisoformat(last["valid_until"])
            )
            await until(
                lambda: heard.texts("filterd/gone/verdict")[-1] == heard.texts("filterd/tv/genre")[-1] == ""
            )
            states.remove("tv")
        assert not heard.events("filterd/tv/events", "shot")
    assert retained(mosquitto) == {"filterd/available": "offline"}


async def test_a_will_that_comes_late_is_put_right(tmp_path, mosquitto):
    with Subscriber(mosquitto.port) as heard:
        async with publishing(MqttSettings(url=mosquitto.url), tmp_path):
            await until(lambda: heard.texts("filterd/available"))
            heard.client.publish("filterd/available", "offline", 1, retain=True)
            await until(lambda: heard.texts("filterd/available") == ["online", "offline", "online"])


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("broker_is", ["silent", "too slow"])
async def test_a_stop_that_cannot_drain_says_offline_and_keeps_the_rest(
    tmp_path, mosquitto, monkeypatch, broker_is
):
    settings = MqttSettings(url=mosquitto.url)
    with Subscriber(mosquitto.port) as heard:
        with monkeypatch.context() as hurried:
            hurried.setattr(publisher, "DRAIN_S", 0.2 if broker_is == "silent" else 0)
            async with publishing(settings, tmp_path) as states:
                await until(lambda: heard.verdicts("tv"))
                if broker_is == "silent":
                    mosquitto.freeze()
                alternate(states, 100)
        mosquitto.thaw()
        await until(lambda: heard.texts("filterd/available")[-1] == "offline")
        assert len(heard.verdicts("tv")) < 101
        async with publishing(settings, tmp_path):
            await until(lambda: len(heard.verdicts("tv")) == 102)
    assert [event["since"] for event in heard.verdicts("tv")] == [*range(101), 0]


def test_blocks_survive_a_kill_during_an_outage_and_a_stream_dropped_meanwhile_leaves_nothing(tmp_path):
    video = write_video(tmp_path / "video.mp4", with_faces(5, [(0.5, 1.5)], 10), 10)
    streams = {"tv": {"url": str(video), "loop": True}, "old": {"url": "whip:"}}
    with (
        Mosquitto(tmp_path, persistent=True) as broker,
        Subscriber(broker.port, client_id="test", clean_session=False) as heard,
    ):
        with Filterd(tmp_path, streams, mqtt={"url": broker.url}) as daemon:
            wait_for(lambda: heard.texts("filterd/available"))
            broker.kill()

            def announced(start):
                def matching():
                    event = json.loads(daemon.get("/v1/streams/tv/verdict?token=view")[1])
                    return f"{event['verdict']} {event['reason']}".startswith(start) and event

                return wait_for(matching, explain=lambda: daemon.output)

            block, allow = announced("block FACE"), announced("allow")
        with Filterd(tmp_path, {"tv": {"url": "whip:"}}, mqtt={"url": broker.url}) as daemon:
            broker.start()
            wait_for(lambda: allow in heard.verdicts("tv"), explain=lambda: daemon.output)
            daemon.popen.send_signal(signal.SIGTERM)
            assert daemon.popen.wait(60) == 0
        wait_for(lambda: heard.texts("filterd/available")[-1] == "offline")
        left = retained(broker)
    verdicts = heard.verdicts("tv")
    assert verdicts.index(block) < verdicts.index(allow)
    assert verdicts == sorted(verdicts, key=lambda event: event["time"])
    assert allow["id"] not in [event["id"] for event in heard.events("filterd/tv/verdict")]
    assert json.loads(left["filterd/tv/status"])["detail"] == "filterd has stopped"
    assert not [topic for topic in left if "/old/" in topic or "_old_" in topic]
    assert b"verdict" not in (tmp_path / "state/outbox.sqlite").read_bytes()
