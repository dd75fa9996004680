"""Publishes events over MQTT, and keeps the retained topics true."""

import asyncio
import json
import logging
import math
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import aiomqtt
from paho.mqtt.subscribeoptions import SubscribeOptions

from filterd.config import MqttSettings
from filterd.core.errors import ConfigError
from filterd.core.events import Event, Message, StreamEvent, format_time
from filterd.core.network import Backoff
from filterd.mqtt.client import broker_name, cause_of_mqtt_failure, client_for, new_identifier
from filterd.mqtt.commands import MqttCommands
from filterd.mqtt.home_assistant import HomeAssistantDiscovery
from filterd.mqtt.outbox import Outbox
from filterd.mqtt.retained import RetainedTopics, TopicChange
from filterd.state.metrics import Metrics
from filterd.state.streams import STATE_TYPES

log = logging.getLogger(__name__)

HOLD_S = 2.5
DRAIN_S = 3.0
_FAREWELL_S = 1.0
_RETRY_S = 2.0
_SYNC_S = 2.0
_BATCH = 10


class MqttPublisher:
    """The listener on the event bus that publishes over MQTT.

    Every event goes to `<stream>/events`, in order and at least once, and states to their own topics.
    """

    def __init__(self, settings: MqttSettings, metrics: Metrics, state_dir: Path) -> None:
        client_for(settings)  # unreadable certificates stop the start
        self._settings, self._metrics = settings, metrics
        self._available = f"{settings.prefix}/available"
        self._outbox = Outbox(settings.outbox, state_dir)
        metrics.mqtt_waiting.set_function(lambda: len(self._outbox))
        self._retained = RetainedTopics()
        self._discovery = HomeAssistantDiscovery(settings, self._retained)
        self._commands: MqttCommands | None = None
        self._policies: list[str] = []
        self._running: asyncio.Task[None] | None = None
        self._wake = asyncio.Event()
        self._stop_by_s = math.inf

    def publish(self, published: StreamEvent[Event]) -> None:
        kind = published.type
        if kind in ("episode", "shot") and kind not in self._settings.extra_events:
            return
        self._metrics.mqtt_dropped.inc(not self._outbox.add(published.message))
        if kind in STATE_TYPES:
            self._discovery.add(published.stream)
            self._retained.set(self._topic(published.stream, kind), published.message)
        self._wake.set()

    def forget(self, stream: str) -> None:
        self._discovery.forget(stream)
        for kind in STATE_TYPES:
            self._retained.clear(self._topic(stream, kind))
        self._wake.set()

    def publish_for_profile(self, profile: str, published: StreamEvent[Event]) -> None:
        self._metrics.mqtt_dropped.inc(not self._outbox.add(published.message))
        if published.type == "profile":
            self._discovery.add_profile(profile)
            self._retained.set(self._topic(f"profiles/{profile}", "state"), published.message)
        self._wake.set()

    def forget_profile(self, profile: str) -> None:
        self._discovery.forget_profile(profile)
        self._retained.clear(self._topic(f"profiles/{profile}", "state"))
        self._wake.set()

    def offer(self, policies: Iterable[str]) -> None:
        """Sets the policies that a command may choose."""
        self._policies = list(policies)
        self._discovery.offer(self._policies)
        self._wake.set()

    def start(self, tasks: asyncio.TaskGroup, commands: MqttCommands) -> None:
        """Connects. The streams must have been added by now: what is retained for any other is cleared."""
        self._commands = commands if self._settings.commands else None
        self._running = tasks.create_task(self._run())

    async def stop(self) -> None:
        """Gives the outbox a moment to drain, and says `offline`. What is left waits for the next start."""
        self._stop_by_s = time.monotonic() + DRAIN_S
        self._wake.set()
        if self._running:
            await asyncio.wait([self._running], timeout=DRAIN_S + _FAREWELL_S)
            self._running.cancel()
        await self._outbox.close()

    @property
    def _stopping(self) -> bool:
        return self._stop_by_s < math.inf

    async def _run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            syncing = tasks.create_task(self._keep_syncing())
            await self._keep_connected()
            syncing.cancel()

    async def _keep_syncing(self) -> None:
        while True:
            await asyncio.sleep(_SYNC_S)
            await self._outbox.sync()

    async def _keep_connected(self) -> None:
        backoff, complaint = Backoff(_RETRY_S), None
        will = aiomqtt.Will(self._available, "offline", 1, True)
        # Under one name, the broker drops a connection that we gave up, and the old states still in it.
        identifier = new_identifier()
        after_outage = self._outbox.restored
        while True:
            began_s, last_try = time.monotonic(), self._stopping
            try:
                async with client_for(self._settings, will, identifier) as client:
                    log.info("connected to %s", broker_name(self._settings))
                    complaint = None
                    await self._serve(client, HOLD_S if after_outage else 0)
                    last_try = True
            except* (aiomqtt.MqttError, ConfigError) as errors:
                if (cause := cause_of_mqtt_failure(errors.exceptions[0])) != complaint:
                    log.warning("%s: %s; events wait", broker_name(self._settings), complaint := cause)
            self._metrics.mqtt_connected.set(0)
            self._retained.disconnect()
            after_outage = True
            if last_try:
                return
            if not self._stopping:
                await asyncio.sleep(backoff.after(time.monotonic() - began_s))

    async def _serve(self, client: aiomqtt.Client, hold_s: float) -> None:
        self._metrics.mqtt_connected.set(1)
        try:
            async with asyncio.TaskGroup() as tasks:
                listening = tasks.create_task(self._listen(client))
                self._retained.connect()
                await self._subscribe(client)
                while self._retained.behind:
                    await self._send_states(client)
                await client.publish(self._available, "online", 1, retain=True)
                await self._send_until_stopped(client, time.monotonic() + hold_s)
                listening.cancel()
        finally:
            # Also to a silent broker, which may yet read it: the client's goodbye cancels the will.
            with suppress(aiomqtt.MqttError, TimeoutError):
                await asyncio.wait_for(self._say_offline(client), _FAREWELL_S)

    async def _say_offline(self, client: aiomqtt.Client) -> None:
        """Publishes `offline` and awaits its echo, as amqtt drops what it holds of a client that leaves."""
        await client.publish(self._available, "offline", 1, retain=True)
        async for message in client.messages:
            if (message.topic.value, message.payload) == (self._available, b"offline"):
                return

    async def _subscribe(self, client: aiomqtt.Client) -> None:
        """Subscribes before anything is sent, so that what an earlier run left retained is seen."""
        states = [*(self._topic("+", kind) for kind in STATE_TYPES), self._topic("profiles/+", "state")]
        await client.subscribe(
            [(one, 0) for one in (self._available, *states, *self._discovery.subscriptions)]
        )
        if self._commands:
            options = SubscribeOptions(qos=1, retainAsPublished=True)
            await client.subscribe([(each, options) for each in self._commands.subscriptions])

    async def _listen(self, client: aiomqtt.Client) -> None:
        """Handles incoming messages. Reading them is also how a lost link shows."""
        async for message in client.messages:
            topic, payload, retained = message.topic.value, message.payload, message.retain
            if topic == self._available:
                # The will of an earlier connection can come late.
                if payload == b"offline" and not retained:
                    await client.publish(topic, "online", 1, retain=True)
            elif self._commands and any(map(message.topic.matches, self._commands.subscriptions)):
                self._commands.on_message(topic, payload, retained, self._policies)
            elif any(map(message.topic.matches, self._discovery.subscriptions)):
                self._discovery.on_message(topic, payload, retained)
            elif retained and payload and topic not in self._retained.content:
                self._retained.resend([topic])
            self._wake.set()

    async def _send_until_stopped(self, client: aiomqtt.Client, held_until_s: float) -> None:
        """Sends states and events as they come.

        After an outage events are held a moment, for subscribers that the broker has forgotten.
        """
        refresh_s = self._settings.valid_s / 3
        refresh_at_s = time.monotonic() + refresh_s
        while (now_s := time.monotonic()) < self._stop_by_s:
            if self._stopping and not (self._outbox or self._retained.behind):
                return
            self._wake.clear()
            if now_s >= refresh_at_s:
                self._retained.resend(topic for topic in self._retained.content if topic.endswith("/verdict"))
                refresh_at_s = now_s + refresh_s
            held = now_s < held_until_s and not self._stopping
            await self._send_states(client)
            if self._outbox and not held:
                await self._send_events(client)
            elif not self._retained.behind and not self._stopping:
                with suppress(TimeoutError):
                    wake_at_s = min(refresh_at_s, held_until_s) if held else refresh_at_s
                    async with asyncio.timeout(wake_at_s - time.monotonic()):
                        await self._wake.wait()

    async def _send_states(self, client: aiomqtt.Client) -> None:
        valid_until = format_time(datetime.now(UTC) + timedelta(seconds=self._settings.valid_s))
        batch = []
        for topic, message in self._retained.take(_BATCH):
            if message and message.get("type") == "verdict":
                if message["verdict"] == "allow" and message is not self._retained.content.get(topic):
                    continue  # overtaken while it waited
                message = message | {"valid_until": valid_until}
            batch.append((topic, message))
        await _send(client, batch, retain=True)

    async def _send_events(self, client: aiomqtt.Client) -> None:
        events = self._outbox.oldest(_BATCH)
        batch = [(self._topic(_subject_of(message), "events"), message) for _, message in events]
        await _send(client, batch, retain=False)
        self._outbox.confirm(events[-1][0])

    def _topic(self, stream: str, kind: str) -> str:
        return f"{self._settings.prefix}/{stream}/{kind}"


def _subject_of(message: Message) -> str:
    """Returns the part of its topic that says whom an event is about. The proxy's keep their topic."""
    about_profile = "profile" in message and message["type"] != "media"
    return f"profiles/{message['profile']}" if about_profile else str(message["stream"])


async def _send(client: aiomqtt.Client, batch: Iterable[TopicChange], retain: bool) -> None:
    """Publishes a batch in order, and awaits its acknowledgements together."""
    await asyncio.gather(
        *(
            client.publish(topic, json.dumps(message) if message else "", 1, retain)
            for topic, message in batch
        )
    )
