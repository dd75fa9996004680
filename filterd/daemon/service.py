"""Puts the daemon together: broker, publisher, web server and supervisor."""

import asyncio
import logging
import signal
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from filterd.config import Config, Listen, MqttSettings
from filterd.daemon.archiving import archiving
from filterd.daemon.discover import Follower
from filterd.daemon.gates import refuse_short_delays
from filterd.daemon.supervisor import Supervisor
from filterd.daemon.systemd import feed_watchdog, notify
from filterd.errors import FilterdError
from filterd.iptv.provider import Provider
from filterd.iptv.tuner import Tuner
from filterd.outputs.board import Board
from filterd.outputs.log import EventLog
from filterd.outputs.mqtt import Publisher
from filterd.web.dashboard import dashboard_routes
from filterd.web.mediamtx import login_routes
from filterd.web.roster import Roster
from filterd.web.server import Site, serving
from filterd.web.tokens import Tokens

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Service:
    """`http` and `mqtt` hold the ports that are really in use."""

    board: Board
    supervisor: Supervisor
    http: Listen
    mqtt: MqttSettings


@asynccontextmanager
async def running(config: Config) -> AsyncIterator[Service]:
    refuse_short_delays(config)
    tokens = Tokens(config.http, config.state_dir)
    try:
        async with AsyncExitStack() as stack:
            mqtt = config.mqtt
            if mqtt.url is None:
                from filterd.outputs.broker import embedded_broker

                mqtt = await stack.enter_async_context(embedded_broker(mqtt))
            publisher = Publisher(mqtt, board := Board())
            board.listeners += [publisher, EventLog()]
            tasks = await stack.enter_async_context(asyncio.TaskGroup())
            stack.push_async_callback(publisher.stop, tasks.create_task(publisher.run()))
            archive = await stack.enter_async_context(archiving(config, board))
            supervisor = Supervisor(config, board, tasks)
            supervisor.on_notes = archive.journal.note
            stack.callback(supervisor.stop)
            # Dealt out in order of priority, so that every worker has some streams that it can give up first.
            for name, stream in sorted(config.streams.items(), key=lambda item: -item[1].priority):
                supervisor.add(name, stream)
            gates, tuners = supervisor.gates, {}
            for name, playlist in config.playlists.items():
                tuners[name] = tuner = Tuner(Provider(name, playlist), supervisor, tasks)
                board.directories.append(tuner.enlist)
                stack.callback(tuner.stop)
            roster = Roster(config, board, supervisor, gates.overrides)
            routes = [
                *dashboard_routes(board, roster, archive, tokens),
                *login_routes(config.discover, tokens),
            ]
            site = Site(board, supervisor, tokens, gates.channels, gates.overrides, routes, tuners)
            if config.proxy:
                from filterd.daemon.proxy import serving_proxy

                await stack.enter_async_context(serving_proxy(config, board.metrics, publisher.publish))
            http = await stack.enter_async_context(serving(site, config.http.listen))
            if config.discover:
                stack.callback(tasks.create_task(Follower(config, supervisor, board).run()).cancel)
            yield Service(board, supervisor, http, mqtt)
    except* FilterdError as errors:
        raise errors.exceptions[0] from None


async def run_until_stopped(config: Config) -> None:
    stopped = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    async with running(config) as service:
        log.info("serving http://%s for %d stream(s)", service.http, len(config.streams))
        notify("READY=1")
        watchdog = asyncio.create_task(feed_watchdog(lambda: service.supervisor.healthy))
        await stopped.wait()
        notify("STOPPING=1")
        watchdog.cancel()
