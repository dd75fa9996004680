"""Publishes events over MQTT, and keeps the retained topics true."""

import asyncio
import json
import logging
import secrets
import socket
import ssl
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import unquote, urlsplit

import aiomqtt

from filterd.config import MqttSettings
from filterd.errors import ConfigError
from filterd.events import format_time
from filterd.ingest.address import Address
from filterd.network import Backoff, cause_of_failure
from filterd.outputs.board import STATE_TYPES, Board, Message
from filterd.outputs.outbox import Outbox

log = logging.getLogger(__name__)

_TIMEOUT_S = 5.0
_DRAIN_S = 3.0
_BATCH = 10
_Publication = tuple[str, str, bool]  # topic, payload, retain


def client_for(settings: MqttSettings, will: aiomqtt.Will | None = None) -> aiomqtt.Client:
    """For one connection only: a client that is used again resends old messages after newer ones."""
    assert settings.url
    url = urlsplit(settings.url.get_secret_value())
    secure = url.scheme == "mqtts"
    password = settings.password.get_secret_value() if settings.password else unquote(url.password or "")
    return aiomqtt.Client(
        url.hostname or "",
        url.port or (8883 if secure else 1883),
        username=settings.username or unquote(url.username or "") or None,
        password=password or None,
        identifier=f"filterd{secrets.token_hex(8)}",
        will=will,
        tls_context=_tls_context(settings) if secure else None,
        timeout=_TIMEOUT_S,
        keepalive=10,
        max_queued_incoming_messages=10_000,
        socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
    )


def _tls_context(settings: MqttSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        raise ConfigError(f"mqtt: ca_file, cert_file or key_file: {cause_of_failure(error)}") from None
    return context


def broker_name(settings: MqttSettings) -> str:
    assert settings.url
    return Address(url=settings.url).redacted


def cause_of_mqtt_failure(error: BaseException) -> str:
    if isinstance(error, aiomqtt.MqttCodeError) and error.rc in (134, 135):
        return "the broker refused the user name or password"
    return "timed out" if "timed out" in str(error) else cause_of_failure(error)


class Publisher:
    """Every event goes to `<stream>/events`, in order and at least once.

    A state's own topic gets the present state on connecting, and each change from then on. It never gets the
    backlog, where an old `allow` would pass for the present one.
    """

    def __init__(self, settings: MqttSettings, board: Board) -> None:
        client_for(settings)  # unreadable certificates stop the start
        self._settings = settings
        self._metrics = board.metrics
        self._available = f"{settings.prefix}/available"
        self._outbox = Outbox(settings.outbox)
        self._metrics.mqtt_waiting.set_function(lambda: len(self._outbox))
        # For each retained topic, its latest message and that one's number in the outbox.
        self._retained: dict[str, tuple[int, Message]] = {}
        self._stale: set[str] = set()
        self._wake = asyncio.Event()
        self._stopping = False

    def publish(self, message: Message) -> None:
        kind = message["type"]
        if kind in ("episode", "shot") and kind not in self._settings.extra_events:
            return
        dropped = not self._outbox.add(message)
        self._metrics.mqtt_dropped.inc(dropped)
        if kind in STATE_TYPES:
            self._retained[self._topic(message["stream"], kind)] = self._outbox.last_number, message
        self._wake.set()

    def forget(self, stream: str) -> None:
        for kind in STATE_TYPES:
            if self._retained.pop(topic := self._topic(stream, kind), None):
                self._stale.add(topic)
        self._wake.set()

    async def run(self) -> None:
        backoff, complaint = Backoff(), None
        while not self._stopping:
            began_s = time.monotonic()
            try:
                async with client_for(
                    self._settings, aiomqtt.Will(self._available, "offline", 1, True)
                ) as client:
                    log.info("connected to %s", broker_name(self._settings))
                    complaint = None
                    await self._serve(client)
            except* (aiomqtt.MqttError, ConfigError) as errors:
                if (cause := cause_of_mqtt_failure(errors.exceptions[0])) != complaint:
                    log.warning("%s: %s; events wait", broker_name(self._settings), complaint := cause)
            self._metrics.mqtt_connected.set(0)
            if not self._stopping:
                await asyncio.sleep(backoff.after(time.monotonic() - began_s))

    async def stop(self, running: asyncio.Task[None]) -> None:
        """Gives the outbox a moment to drain, and says `offline`."""
        self._stopping = True
        self._wake.set()
        await asyncio.wait([running], timeout=_DRAIN_S)
        running.cancel()

    async def _serve(self, client: aiomqtt.Client) -> None:
        self._metrics.mqtt_connected.set(1)
        async with asyncio.TaskGroup() as tasks:
            listening = tasks.create_task(self._find_leftovers(client))
            await self._send_until_stopped(client)
            await client.publish(self._available, "offline", 1, retain=True)
            listening.cancel()

    async def _find_leftovers(self, client: aiomqtt.Client) -> None:
        """Marks what an earlier run left retained. Reading messages is also how a lost link shows."""
        await client.subscribe([(self._topic("+", kind), 0) for kind in STATE_TYPES])
        async for message in client.messages:
            if message.retain and message.payload and message.topic.value not in self._retained:
                self._stale.add(message.topic.value)
                self._wake.set()

    async def _send_until_stopped(self, client: aiomqtt.Client) -> None:
        backlog_end = sent = self._outbox.last_number
        self._stale |= set(self._retained)
        while self._stale:
            await _send(client, self._corrections(sent))
        await client.publish(self._available, "online", 1, retain=True)
        refresh_at_s = 0.0
        while self._outbox or self._stale or not self._stopping:
            self._wake.clear()
            if time.monotonic() >= refresh_at_s:
                self._stale |= {topic for topic in self._retained if topic.endswith("/verdict")}
                refresh_at_s = time.monotonic() + self._settings.valid_s / 3
            batch, events = self._corrections(sent), self._outbox.oldest(_BATCH)
            for number, message in events:
                topic = self._topic(message["stream"], message["type"])
                if number > backlog_end and topic in self._retained:
                    batch.append((topic, self._state_payload(message), True))
                batch.append((self._topic(message["stream"], "events"), json.dumps(message), False))
            await _send(client, batch)
            if events:
                self._outbox.confirm(events[-1][0])
                sent = max(sent, events[-1][0])
            elif not self._stale:
                with suppress(TimeoutError):
                    async with asyncio.timeout(refresh_at_s - time.monotonic()):
                        await self._wake.wait()

    def _corrections(self, sent: int) -> list[_Publication]:
        """The next few stale topics, but for those whose latest message is still to come from the outbox."""
        batch: list[_Publication] = []
        while self._stale and len(batch) < _BATCH:
            number, message = self._retained.get(topic := self._stale.pop(), (0, None))
            if number <= sent:
                batch.append((topic, self._state_payload(message) if message else "", True))
        return batch

    def _state_payload(self, message: Message) -> str:
        extra: dict[str, Any] = {}
        if message["type"] == "verdict":
            extra["valid_until"] = format_time(datetime.now(UTC) + timedelta(seconds=self._settings.valid_s))
        return json.dumps(message | extra)

    def _topic(self, stream: str, kind: str) -> str:
        return f"{self._settings.prefix}/{stream}/{kind}"


async def _send(client: aiomqtt.Client, batch: list[_Publication]) -> None:
    """They leave in order, and their acknowledgements are awaited together."""
    await asyncio.gather(*(client.publish(topic, payload, 1, retain) for topic, payload, retain in batch))
