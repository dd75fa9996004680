"""The broker that runs when none is configured. Others may subscribe, and only the daemon may publish."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

from amqtt.broker import Broker
from amqtt.contexts import Action
from amqtt.plugins.base import BaseAuthPlugin
from pydantic import SecretStr

from filterd.config import Listen, MqttSettings
from filterd.core.errors import ConfigError
from filterd.core.network import cause_of_failure

log = logging.getLogger(__name__)

_MAX_CLIENTS = 256
_DRAIN_S = 2.0
_DRAIN_STEP_S = 0.02
_PASSWORD = secrets.token_urlsafe(32)


def _is_daemon(session: Any) -> bool:
    return secrets.compare_digest((session.password or "").encode(), _PASSWORD.encode())


class Admission(BaseAuthPlugin):  # type: ignore[misc]
    """The amqtt plugin that lets every client in, and keeps a will only if it is the daemon's."""

    @dataclass
    class Config:
        """The plugin's settings, of which there are none."""

    async def authenticate(self, *, session: Any) -> bool:
        # amqtt publishes a will without asking the topic filter, so a will could forge an `allow`.
        session.will_flag = session.will_flag and _is_daemon(session)
        session.is_anonymous = True  # so that nothing piles up for a subscriber who is away
        return True


class _ReadOnlyBroker(Broker):  # type: ignore[misc]
    """An amqtt broker on which only the daemon may publish. It overrides two of amqtt's private methods."""

    async def _topic_filtering(self, session: Any, topic: str, action: Action) -> bool:
        """Returns whether the client may do this.

        The public way is a topic plugin. amqtt awaits one in mid-broadcast, and then loses the message if
        someone subscribes meanwhile.
        """
        return action != Action.PUBLISH or _is_daemon(session)

    async def _publish_retained_messages_for_subscription(
        self, wanted: tuple[str, int], session: Any
    ) -> None:
        """Sends what is retained for a subscription, if it is this client's own.

        amqtt greets each new client with what is retained for everyone else's, and asks no plugin first.
        """
        if any(session is subscriber for subscriber, _ in self.subscriptions.get(wanted[0], ())):
            await super()._publish_retained_messages_for_subscription(wanted, session)

    async def drain(self) -> None:
        """Waits until subscribers have confirmed all that was published. `shutdown` would drop the rest."""
        while not (self._broadcast_queue.empty() and all(task.done() for task in self._tasks_queue)):
            await asyncio.sleep(_DRAIN_STEP_S)


@asynccontextmanager
async def embedded_broker(settings: MqttSettings) -> AsyncIterator[MqttSettings]:
    """Runs the broker, and yields the settings with which the daemon logs in to it."""
    broker = _ReadOnlyBroker(
        {
            "listeners": {"default": {"type": "external"}},
            "session_expiry_interval": 60,
            "plugins": {f"{__name__}.Admission": {}},
        }
    )
    clients: set[asyncio.StreamWriter] = set()

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        clients.add(writer)
        try:
            if len(clients) <= _MAX_CLIENTS:
                with suppress(ConnectionError, asyncio.CancelledError):
                    await broker.stream_connected(reader, writer, "default")
        finally:
            clients.remove(writer)
            writer.close()

    await broker.start()
    try:
        server = await asyncio.start_server(serve, *settings.listen)
    except OSError as error:
        await broker.shutdown()
        raise ConfigError(
            f"the embedded broker cannot listen on {settings.listen}: {cause_of_failure(error)}. "
            "Set mqtt.url to use another broker, or mqtt.listen to move this one"
        ) from None
    listen = Listen(*server.sockets[0].getsockname()[:2])
    log.info("the embedded broker listens on %s", listen)
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(listen.host, listen.host)
    login = {"url": SecretStr(f"mqtt://{Listen(host, listen.port)}"), "password": SecretStr(_PASSWORD)}
    try:
        yield settings.model_copy(update={**login, "username": "filterd", "listen": listen})
    finally:
        server.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(broker.drain(), _DRAIN_S)
        with suppress(TimeoutError):
            await asyncio.wait_for(broker.shutdown(), 3)
