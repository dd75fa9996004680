"""The daemon's MQTT side without workers: a test puts verdicts into the stream states itself."""

import asyncio
from contextlib import asynccontextmanager

from filterd.config import Config
from filterd.core.events import Status, Verdict
from filterd.mqtt.commands import MqttCommands
from filterd.mqtt.publisher import MqttPublisher
from filterd.state.overrides import Overrides
from filterd.state.profiles import ProfileStates
from tests.support.daemon import Subscriber
from tests.support.servers import wait_for
from tests.support.states import MeteredStates


async def until(condition):
    return await asyncio.to_thread(wait_for, condition)


@asynccontextmanager
async def publishing(settings, state_dir, streams=("tv",), profiles=()):
    states = MeteredStates()
    publisher, overrides = (
        MqttPublisher(settings, states.metrics, state_dir),
        Overrides(state_dir, states, lambda _: None),
    )
    states.bus.subscribe(publisher)
    states.bus.subscribe(overrides)

    def choose(name, policy):
        states.switch(name, policy, "block")
        states.lose(name, states.streams[name].status)

    for name in streams:
        states.add(name, "default", "block")
        overrides.add(name)
    states.profiles = ProfileStates(
        Config(state_dir=state_dir, profiles={name: {} for name in profiles}), len
    )
    states.profiles.subscribe(publisher)
    publisher.offer(["default", "strict"])
    async with asyncio.TaskGroup() as tasks:
        publisher.start(tasks, MqttCommands(settings, states, overrides, choose, states.profiles))
        try:
            yield states
        finally:
            await publisher.stop()


def decide(states, verdict, since):
    states.update("tv", Status("live"), since, [Verdict(verdict, "test", "default", since, since)])


async def connected(states, expected=True):
    await until(lambda: states.metrics.registry.get_sample_value("filterd_mqtt_connected") == expected)


def retained(broker):
    """What a subscriber that joins now is told."""
    with Subscriber(broker.port) as late:
        late.client.publish("end", "")
        wait_for(lambda: late.texts("end"))
    return {message.topic: message.payload.decode() for message in late.received if message.retain}
