"""Runs the real daemon between the demo's cameras and an MQTT subscriber that prints what it hears."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import SecretStr
from rich.console import Console
from rich.text import Text

from filterd.config import Config, HttpSettings, Listen, MqttSettings, StreamSettings
from filterd.core.errors import FilterdError
from filterd.core.events import UNJUDGED, Event, Genre, Status, Verdict, read_event
from filterd.daemon.service import Service, running
from filterd.demo.camera import Footage, camera
from filterd.engine import EngineSettings
from filterd.mqtt.client import client_for
from filterd.state.event_log import describe
from filterd.worker.pull import CLOSED

_ANY_PORT = Listen("127.0.0.1", 0)


async def show(config: Config, policy: str, videos: dict[str, Footage], console: Console) -> None:
    """Plays the videos one after the other. Only the policies and models of `config` are used."""
    with TemporaryDirectory() as state_dir:
        own = Config(
            **{key: getattr(config, key) for key in EngineSettings.model_fields},
            mqtt=MqttSettings(listen=_ANY_PORT),
            http=HttpSettings(listen=_ANY_PORT),
            state_dir=Path(state_dir),
        )
        async with running(own) as service:
            for number, (title, footage) in enumerate(videos.items(), 1):
                with camera(footage) as url:
                    console.print(
                        f"\n{title}\n{url} -> filterd -> mqtt://{service.mqtt.listen}", style="bold"
                    )
                    await _follow(
                        service, f"demo-{number}", StreamSettings(url=SecretStr(url), policy=policy), console
                    )


async def _follow(service: Service, name: str, stream: StreamSettings, console: Console) -> None:
    visitor = MqttSettings(url=service.mqtt.url)
    async with client_for(visitor) as client:
        await client.subscribe(f"{visitor.prefix}/{name}/events", qos=1)
        service.supervisor.add(name, stream)
        try:
            async for received in client.messages:
                event = read_event(json.loads(received.payload))
                if isinstance(event, Status) and event.status == "offline":
                    if event.detail != CLOSED:
                        raise FilterdError(event.detail)
                    return
                if words := describe(event):
                    console.print(Text.assemble((f"  {received.topic}  ", "dim"), (words, _style(event))))
        finally:
            service.supervisor.remove(name)


def _style(event: Event) -> str:
    if isinstance(event, Verdict) and event.reason != UNJUDGED:
        return "bold green" if event.verdict == "allow" else "bold red"
    return "cyan" if isinstance(event, Genre) else ""
