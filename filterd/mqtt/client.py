"""Connections to the broker, and words for their failures."""

import secrets
import socket
import ssl
from urllib.parse import unquote, urlsplit

import aiomqtt

from filterd.config import MqttSettings
from filterd.core.errors import ConfigError
from filterd.core.network import cause_of_failure
from filterd.ingest.address import Address

_TIMEOUT_S = 5.0


def new_identifier() -> str:
    return f"filterd{secrets.token_hex(8)}"


def client_for(
    settings: MqttSettings, will: aiomqtt.Will | None = None, identifier: str | None = None
) -> aiomqtt.Client:
    """Returns a client for one connection. One that is used again resends old messages after newer ones."""
    assert settings.url
    url = urlsplit(settings.url.get_secret_value())
    secure = url.scheme == "mqtts"
    password = settings.password.get_secret_value() if settings.password else unquote(url.password or "")
    client = aiomqtt.Client(
        url.hostname or "",
        url.port or (8883 if secure else 1883),
        username=settings.username or unquote(url.username or "") or None,
        password=password or None,
        identifier=identifier or new_identifier(),
        # Only MQTT 5 tells that a command is retained when it comes while we are subscribed.
        protocol=aiomqtt.ProtocolVersion.V5 if settings.commands else None,
        will=will,
        tls_context=_tls_context(settings) if secure else None,
        timeout=_TIMEOUT_S,
        keepalive=10,
        max_queued_incoming_messages=10_000,
        socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
    )
    # An attempt that timed out may still connect, and be cut off. asyncio would log that as a fault of ours.
    # aiomqtt hands the error out only to one who reads `messages`, and such an attempt has no reader.
    client._disconnected.add_done_callback(lambda lost: lost.cancelled() or lost.exception())
    return client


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
