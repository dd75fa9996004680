"""Puts the daemon together: broker, publisher, web server and supervisor."""

import asyncio
import logging
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from filterd.config import Config, Listen, MqttSettings, load_config
from filterd.config.edits import load_edited
from filterd.core.errors import FilterdError
from filterd.daemon.archiving import archiving
from filterd.daemon.editor import SettingsEditor
from filterd.daemon.reload import Reloader
from filterd.daemon.reload_socket import taking_requests
from filterd.daemon.state_lock import lock_state_dir
from filterd.daemon.systemd import feed_watchdog, notify
from filterd.mqtt.commands import MqttCommands
from filterd.mqtt.publisher import MqttPublisher
from filterd.notify.notifier import Notifier
from filterd.proxy.allowed_hosts import AllowedHosts
from filterd.proxy.reporter import ProxyReporter
from filterd.review.reviews import Reviews
from filterd.state.bus import EventBus
from filterd.state.event_log import EventLog
from filterd.state.metrics import Metrics
from filterd.state.streams import StreamStates
from filterd.supervisor.gates import refuse_short_delays
from filterd.supervisor.sources import StreamSources
from filterd.supervisor.supervisor import Supervisor
from filterd.web.dashboard import dashboard_routes
from filterd.web.mediamtx import login_routes
from filterd.web.profiles import profile_routes
from filterd.web.proxy_hosts import proxy_host_routes
from filterd.web.server import HttpApi, serving
from filterd.web.settings import settings_routes
from filterd.web.sign_in import sign_in_advice, sign_in_link
from filterd.web.stream_list import StreamCatalogue, stream_list_routes
from filterd.web.tokens import Tokens

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Service:
    """The parts of a running daemon. `http` and `mqtt` hold the ports that are really in use."""

    states: StreamStates
    supervisor: Supervisor
    reloader: Reloader
    http: Listen
    mqtt: MqttSettings


@asynccontextmanager
async def running(config: Config) -> AsyncIterator[Service]:
    """Starts the daemon, yields its parts, and stops it afterwards."""
    try:
        async with AsyncExitStack() as stack:
            stack.enter_context(lock_state_dir(config.state_dir))
            settings = load_edited(config)
            config = settings.config
            for (section, name), problem in settings.problems.items():
                log.error("%s.%s, as edited in the dashboard, is left out: %s", section, name, problem)
            refuse_short_delays(config)
            tokens = Tokens(config.http, config.state_dir, config.profiles)
            mqtt = config.mqtt
            if mqtt.url is None:
                from filterd.mqtt.broker import embedded_broker

                mqtt = await stack.enter_async_context(embedded_broker(mqtt))
            publisher = MqttPublisher(mqtt, metrics := Metrics(), config.state_dir)
            states = StreamStates(EventBus(metrics, publisher, EventLog()))
            tasks = await stack.enter_async_context(asyncio.TaskGroup())
            stack.push_async_callback(publisher.stop)
            archive = await stack.enter_async_context(archiving(config, states))
            notifier = Notifier(config.notify, config.state_dir, states)
            await stack.enter_async_context(notifier.running())
            states.bus.subscribe(notifier.news)
            supervisor = Supervisor(config, states, metrics, tasks)
            reviews = Reviews(
                config,
                archive.archive_writer,
                archive.read_thread,
                supervisor.gates.overrides,
                supervisor.change_pardons,
            )
            supervisor.on_blocked_footage = reviews.take_footage
            supervisor.on_archive_batch = archive.archive_writer.add_batch
            stack.callback(supervisor.stop)
            sources, gates = StreamSources(config, supervisor, states, metrics, tasks), supervisor.gates
            stack.callback(sources.stop)
            profiles = gates.viewings.profiles
            profiles.subscribe(publisher)
            profiles.subscribe(archive.archive_writer)
            profiles.subscribe(notifier.news)
            reloader = Reloader(settings, sources, states, metrics, tokens)
            reloader.listeners += [reviews.reconfigure, lambda new: notifier.reconfigure(new.notify)]
            catalogue = StreamCatalogue(
                lambda: sources.config,
                lambda: [*supervisor.warnings, *reviews.warnings, *notifier.warnings],
                partial(supervisor.choose_policy, by_admin=True),
                lambda name: supervisor.takes_whip(name) or sources.discovery.has(name),
                sources.discovery.left,
            )
            routes = [
                *settings_routes(SettingsEditor(reloader, states), sources.tuners, tokens),
                *profile_routes(profiles, gates.viewings.slate_reason, tokens),
                *dashboard_routes(states, archive, reviews, tokens),
                *stream_list_routes(states, sources.api_streams, gates.overrides, tokens, catalogue),
                *login_routes(lambda: sources.config.discover, gates.overrides.is_banned, tokens),
            ]
            if config.proxy:
                from filterd.daemon.proxy_server import serving_proxy

                hosts = AllowedHosts(config.state_dir, archive.archive_writer.put_spans)
                routes += proxy_host_routes(hosts, tokens)
                on_blocks = archive.archive_writer.publish_proxy_block, notifier.news.publish_proxy_block
                report = ProxyReporter(metrics.registry, publisher.publish, on_blocks)
                proxy = serving_proxy(config, metrics, report, profiles.refusal, hosts.allows)
                reloader.listeners.append(await stack.enter_async_context(proxy))
            site = HttpApi(
                states, metrics, supervisor, tokens, gates.channels, gates.overrides, routes, sources.tuners
            )
            http = await stack.enter_async_context(serving(site, config.http.listen))
            sources.start_discovery()
            publisher.offer(config.policies)
            reloader.listeners.append(lambda new: publisher.offer(new.policies))
            publisher.start(
                tasks, MqttCommands(mqtt, states, gates.overrides, supervisor.choose_policy, profiles)
            )
            yield Service(states, supervisor, reloader, http, mqtt)
    except* FilterdError as errors:
        raise errors.exceptions[0] from None


async def run_until_stopped(path: Path | None) -> None:
    """Runs the daemon until SIGINT or SIGTERM, and reloads it on SIGHUP or on request."""
    stopped, hung_up, loop = asyncio.Event(), asyncio.Event(), asyncio.get_running_loop()
    for number, event in {signal.SIGINT: stopped, signal.SIGTERM: stopped, signal.SIGHUP: hung_up}.items():
        loop.add_signal_handler(number, event.set)
    async with running(load_config(path)) as service, asyncio.TaskGroup() as tasks:
        reload = partial(service.reloader.reload, path)

        async def reload_on_signal() -> None:
            while await hung_up.wait():
                hung_up.clear()
                await reload()

        async with taking_requests(reload, tasks):
            log.info("serving http://%s for %d stream(s)", service.http, len(service.states.streams))
            config = service.reloader.settings.config
            if sys.stderr.isatty():
                print(
                    f"Open the dashboard: {sign_in_link(config, service.http)}", file=sys.stderr, flush=True
                )
            else:
                log.info("%s", sign_in_advice(config, service.http))
            notify("READY=1")
            watchdog = tasks.create_task(feed_watchdog(lambda: service.supervisor.healthy))
            reloading = tasks.create_task(reload_on_signal())
            await stopped.wait()
            notify("STOPPING=1")
            watchdog.cancel()
            reloading.cancel()
