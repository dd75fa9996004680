import asyncio
import gc
import socket
import subprocess
import time
from contextlib import ExitStack

import aiomqtt
import pytest

from filterd.config import MqttSettings
from filterd.core.errors import ConfigError
from filterd.mqtt import client
from filterd.mqtt.broker import embedded_broker
from filterd.mqtt.client import cause_of_mqtt_failure, client_for
from tests.support.daemon import Subscriber
from tests.support.publishing import connected, decide, publishing
from tests.support.servers import Mosquitto, certificate, program, wait_for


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


async def test_an_attempt_that_connects_too_late_and_is_cut_off_logs_nothing(monkeypatch, caplog):
    monkeypatch.setattr(client, "_TIMEOUT_S", 0.1)
    accepted = asyncio.Queue()
    async with await asyncio.start_server(lambda *ends: accepted.put_nowait(ends), "127.0.0.1", 0) as server:
        with pytest.raises(aiomqtt.MqttError, match="timed out"):
            await client_for(
                MqttSettings(url="mqtt://{}:{}".format(*server.sockets[0].getsockname()))
            ).__aenter__()
        reader, writer = await accepted.get()
        writer.write(b"\x20\x02\x00\x00")  # CONNACK
        writer.write_eof()
        await reader.read()  # until the client has noticed
        writer.close()
    await asyncio.sleep(0.1)
    gc.collect()
    assert "never retrieved" not in caplog.text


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


async def test_the_embedded_broker_hands_the_last_messages_to_a_slow_subscriber(tmp_path):
    with ExitStack() as stack:
        async with (
            embedded_broker(MqttSettings(listen="127.0.0.1:0")) as settings,
            publishing(settings, tmp_path) as states,
        ):
            slow = await asyncio.to_thread(stack.enter_context, Subscriber(settings.listen.port))
            slow.client.on_message = lambda _c, _d, message: (time.sleep(0.01), slow.received.append(message))
            await connected(states)
            for second in range(10):
                decide(states, "allow" if second % 2 else "block", second)
        await asyncio.to_thread(wait_for, lambda: slow.texts("filterd/available")[-1:] == ["offline"], 5)
    assert slow.verdicts("tv")[-1]["since"] == 9


async def test_others_can_only_subscribe_to_the_embedded_broker(tmp_path):
    async with (
        embedded_broker(MqttSettings(listen="127.0.0.1:0")) as settings,
        publishing(settings, tmp_path) as states,
    ):
        with pytest.raises(ConfigError, match="already in use"):
            await embedded_broker(settings).__aenter__()
        await connected(states)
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


async def test_the_embedded_broker_sends_only_what_was_subscribed_to():
    async with (
        embedded_broker(MqttSettings(listen="127.0.0.1:0")) as settings,
        client_for(settings) as daemon,
    ):
        await daemon.subscribe("other")
        for topic in ("other", "wanted"):
            await daemon.publish(topic, "text", 1, retain=True)
        async with client_for(settings) as late, asyncio.timeout(15):
            await late.subscribe("wanted")
            assert (await anext(late.messages)).topic.value == "wanted"
