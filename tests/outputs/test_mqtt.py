import asyncio
import json
import socket
import subprocess
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import aiomqtt
import paho.mqtt.publish
import pytest

from filterd.config import MqttSettings
from filterd.errors import ConfigError
from filterd.events import Shot, Status, Verdict
from filterd.outputs.board import Board
from filterd.outputs.broker import embedded_broker
from filterd.outputs.mqtt import Publisher, cause_of_mqtt_failure, client_for
from tests.support.daemon import Subscriber
from tests.support.servers import Mosquitto, certificate, program, wait_for


async def until(condition):
    return await asyncio.to_thread(wait_for, condition)


@asynccontextmanager
async def publishing(settings):
    board = Board()
    publisher = Publisher(settings, board)
    board.listeners.append(publisher)
    board.add("tv", "default", "block")
    running = asyncio.create_task(publisher.run())
    try:
        yield board
    finally:
        await publisher.stop(running)


def decide(board, verdict, since):
    board.update("tv", Status("live"), since, [Verdict(verdict, "test", "default", since, since)])


async def connected(board, expected):
    await until(lambda: board.metrics.registry.get_sample_value("filterd_mqtt_connected") == expected)


@pytest.mark.parametrize("fault", ["kill", "freeze"])
async def test_events_wait_for_the_broker_and_no_old_allow_is_retained(tmp_path, fault):
    keeps_sessions = f"allow_anonymous true\npersistence true\npersistence_location {tmp_path}/"
    with (
        Mosquitto(tmp_path, keeps_sessions) as broker,
        Subscriber(broker.port, client_id="test", clean_session=False) as heard,
    ):
        async with publishing(MqttSettings(url=broker.url, valid_s=1)) as board:
            await until(lambda: heard.verdicts("tv"))
            if fault == "kill":
                broker.popen.terminate()
                broker.popen.wait()
            else:
                broker.freeze()
            await connected(board, 0)
            for since in range(1, 51):
                decide(board, "allow" if since % 2 else "block", since)
            broker.start() if fault == "kill" else broker.thaw()
            await until(lambda: len(heard.verdicts("tv")) == 51)
            assert [event["since"] for event in heard.verdicts("tv")] == list(range(51))
            assert [event["since"] for event in heard.events("filterd/tv/verdict")] == [0, 50]
            await until(lambda: heard.texts("filterd/available")[-1] == "online")


async def test_retained_state_is_refreshed_and_leftovers_are_cleared(mosquitto):
    old = [(f"filterd/{topic}", '{"id": 0}', 1, True) for topic in ("gone/verdict", "tv/genre", "tv/verdict")]
    paho.mqtt.publish.multiple(old, "127.0.0.1", mosquitto.port)
    with Subscriber(mosquitto.port) as heard:
        async with publishing(MqttSettings(url=mosquitto.url, valid_s=1)) as board:
            began = datetime.now(UTC)
            board.update("tv", Status("live"), 1, [Shot(0, 1, "start")])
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
            board.remove("tv")
        assert not heard.events("filterd/tv/events", "shot")
    with Subscriber(mosquitto.port) as late:
        late.client.publish("end", "")
        await until(lambda: late.texts("end"))
    assert {m.topic: m.payload for m in late.received} == {"filterd/available": b"offline", "end": b""}


async def test_tls_and_passwords(tmp_path):
    cert, key = certificate(tmp_path)
    passwords = tmp_path / "passwords"
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", passwords, "me", "p@ss:/"], check=True)
    with Mosquitto(tmp_path, f"certfile {cert}\nkeyfile {key}\npassword_file {passwords}") as broker:

        async def outcome(login, **more):
            try:
                async with client_for(MqttSettings(url=f"mqtts://{login}127.0.0.1:{broker.port}", **more)):
                    return "connected"
            except aiomqtt.MqttError as error:
                return cause_of_mqtt_failure(error)

        assert await outcome("", username="me", password="p@ss:/", ca_file=cert) == "connected"
        assert await outcome("me:p%40ss%3A%2F@", ca_file=cert) == "connected"
        assert "user name or password" in await outcome("me:wrong@", ca_file=cert)
        assert "certificate is not trusted" in await outcome("me:wrong@")


async def test_the_embedded_broker_loses_nothing_while_others_subscribe():
    async with (
        embedded_broker(MqttSettings(listen="127.0.0.1:0")) as settings,
        client_for(settings) as daemon,
        client_for(settings) as busy,
        client_for(settings) as reader,
    ):
        await busy.subscribe("n/#")
        await reader.subscribe("n", qos=1)
        await asyncio.gather(
            *(c for n in range(100) for c in (daemon.publish("n", n), busy.subscribe(f"{n}")))
        )
        async with asyncio.timeout(15):
            assert [int((await anext(reader.messages)).payload) for _ in range(100)] == list(range(100))


async def test_others_can_only_subscribe_to_the_embedded_broker():
    async with embedded_broker(MqttSettings(listen="127.0.0.1:0")) as settings, publishing(settings) as board:
        with pytest.raises(ConfigError, match="already in use"):
            await embedded_broker(settings).__aenter__()
        await connected(board, 1)
        forger = Subscriber(settings.listen.port)
        forger.client.username_pw_set("filterd", "guess")
        forger.client.will_set("filterd/tv/verdict", "forged", 1, retain=True)

        def forge_and_listen():
            with Subscriber(settings.listen.port) as heard, forger:
                forger.client.publish("filterd/tv/verdict", "forged", 1, retain=True).wait_for_publish()
                forger.client.socket().shutdown(socket.SHUT_RDWR)
                # It is back, so the broker has dealt with its will.
                wait_for(lambda: len(forger.texts("filterd/available")) == 2)
            return heard.texts("filterd/tv/verdict") + forger.texts("filterd/tv/verdict")

        texts = await asyncio.to_thread(forge_and_listen)
    assert texts
    assert "forged" not in texts
