"""A worker process: one set of models, and for each of its streams a source and a loop."""

import asyncio
import gc
import math
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from filterd.analysis.pardons import Pardons
from filterd.archive.recorder import ShotRecorder
from filterd.config import Config, StreamSettings
from filterd.config.changes import models_differ
from filterd.core.errors import FilterdError, SourceError
from filterd.core.events import Status
from filterd.core.network import Backoff
from filterd.engine import Engine
from filterd.engine.models import Models
from filterd.inference.process.host import InferenceHost
from filterd.inference.process.protocol import address_for
from filterd.review.recorder import BlockRecorder
from filterd.worker.messages import (
    REPORT_S,
    ChangePardons,
    ChangePolicy,
    Configure,
    ControlGate,
    GateControl,
    InferenceState,
    PolicyRefused,
    SourceClosed,
    StartStream,
    StopStream,
    StreamReport,
    WhipAnswer,
    WhipCandidates,
    WhipHangUp,
    WhipOffer,
    WorkerCommand,
    WorkerMessage,
)
from filterd.worker.models import ModelCache
from filterd.worker.overload import LoadShedder
from filterd.worker.pull import SourceReader
from filterd.worker.stream_loop import StreamLoop

if TYPE_CHECKING:
    from filterd.worker.webrtc import WhipEndpoint

_WIND_DOWN_S = 1.0
_CLOSING_S = 10.0


class Worker:
    """Runs the streams that the supervisor gives it. `send` is called from every stream's thread."""

    def __init__(self, config: Config, send: Callable[[WorkerMessage], None]) -> None:
        self._config = config
        self._send = send
        self._models = ModelCache()
        self._pardons = Pardons()
        self._models_in_use: dict[int, Models] = {}
        self._runs: dict[int, asyncio.Task[None]] = {}
        self._gate_controls: dict[int, GateControl] = {}
        self._streams: dict[int, StreamLoop] = {}
        self._endpoints: dict[int, WhipEndpoint] = {}
        self._pulling: dict[int, StreamSettings] = {}
        self._collect_at_s = math.inf
        self._inference: InferenceHost | None = None

    async def serve(self, commands: AsyncIterator[WorkerCommand]) -> None:
        """Obeys commands until they end. An unforeseen error ends it too, so that the worker is replaced."""
        async with asyncio.TaskGroup() as tasks:
            shedding = tasks.create_task(self._shed_load())
            async for command in commands:
                match command:
                    case Configure():
                        self._configure(command, tasks)
                    case StartStream():
                        self._gate_controls[command.key] = GateControl()
                        self._runs[command.key] = tasks.create_task(self._run(command))
                        self._runs[command.key].add_done_callback(partial(self._report_closed, command.key))
                    case ChangePolicy():
                        self._change_policy(command)
                    case ChangePardons():
                        self._change_pardons(command)
                    case ControlGate():
                        self._gate_controls[command.key] = command.gate_control
                    case StopStream():
                        del self._gate_controls[command.key]
                        self._runs.pop(command.key).cancel()
                        self._collect_at_s = min(self._collect_at_s, time.monotonic() + _WIND_DOWN_S)
                    case WhipOffer():
                        tasks.create_task(self._answer(command))
                    case WhipCandidates() if command.key in self._endpoints:
                        await self._endpoints[command.key].trickle(command.session, command.fragment)
                    case WhipHangUp() if command.key in self._endpoints:
                        self._endpoints[command.key].hang_up(command.session)
            if self._inference:
                self._inference.stop()
            for task in (shedding, *self._runs.values()):
                task.cancel()

    def _configure(self, command: Configure, tasks: asyncio.TaskGroup) -> None:
        if models_differ(self._config, command.config):
            self._models = ModelCache()
        self._config = command.config
        if command.remote:
            self._inference = self._inference or InferenceHost(
                address_for(self._config.state_dir),
                tasks,
                lambda problem: self._send(InferenceState(problem)),
            )
            self._inference.configure(self._config.wanted_models)
        if command.preload:
            tasks.create_task(asyncio.to_thread(self._models.preload, self._config))

    def _change_policy(self, command: ChangePolicy) -> None:
        models = self._models.loaded
        if models and self._models_in_use.get(command.key) is models:
            engine = Engine(self._config, models)
            self._streams[command.key].next_policy.append(partial(engine.policy, command.policy))
        else:
            self._send(PolicyRefused(command.key))

    def _change_pardons(self, command: ChangePardons) -> None:
        gone = {*command.withdrawn, *(pardon.id for pardon in command.granted)}
        self._pardons = Pardons(
            [*(each for each in self._pardons.all if each.id not in gone), *command.granted]
        )
        for stream in self._streams.values():
            stream.set_pardons(self._pardons)

    def _report_closed(self, key: int, _: object) -> None:
        """Reports that a finished run has no source open, unless a `SourceReader` will do so itself.

        A run that is stopped at once never begins, so this is no part of `_run`.
        """
        if key not in self._pulling:
            self._send(SourceClosed(key))

    async def _run(self, start: StartStream) -> None:
        engine = await self._engine_for(start)
        analyzer = engine.analyzer(start.settings.policy, time.thread_time, pardons=self._pardons)
        if analyzer.listener:
            analyzer.listener.most_tracks = 1  # each would cost as much as the first
        archive = self._config.archive
        archive = archive.model_copy(update={"sketches": archive.sketches and start.outlined})
        recorder = ShotRecorder(analyzer, archive, start.settings.thumbnails)
        stream = StreamLoop(
            start,
            analyzer,
            self._send,
            lambda: self._gate_controls.get(start.key, GateControl()),
            recorder,
            # The supervisor sees to a profile's curfews, since an adult can lift them.
            lambda policy: Engine(self._config, engine.models).policy(policy, curfews=False),
            BlockRecorder(analyzer.context, engine.models.scene_requests, self._config.review is not None),
        )
        self._streams[start.key], self._models_in_use[start.key] = stream, engine.models
        try:
            await asyncio.gather(_on_thread(stream.run), self._feed(stream, start.settings))
        finally:
            stream.stopping = True
            del self._streams[start.key], self._models_in_use[start.key]
            if endpoint := self._endpoints.pop(start.key, None):
                endpoint.hang_up()

    async def _engine_for(self, start: StartStream) -> Engine:
        """Waits until the stream can begin, and meanwhile reports why it cannot."""
        status, backoff = Status("connecting"), Backoff(60)

        async def load() -> Engine:
            nonlocal status
            while True:
                try:
                    engine = await asyncio.to_thread(self._models.engine, self._config, start.settings.policy)
                    start.settings.delay_for(engine.policy(start.settings.policy).delay_s)
                    await self._predecessor_closed(start.settings)
                    return engine
                except FilterdError as error:
                    status = Status("offline", str(error))
                await asyncio.sleep(backoff.after())

        loading = asyncio.create_task(load())
        try:
            while not (await asyncio.wait([loading], timeout=REPORT_S))[0]:
                self._send(StreamReport(start.key, status, start.start_s))
            return loading.result()
        finally:
            loading.cancel()

    async def _predecessor_closed(self, settings: StreamSettings) -> None:
        """Waits a while for a stopped run of the same URL to close its source.

        Providers and cameras limit connections, so a stream that starts again must not hold two.
        """
        deadline_s = time.monotonic() + _CLOSING_S
        while time.monotonic() < deadline_s and any(
            key not in self._runs and old.url == settings.url for key, old in self._pulling.copy().items()
        ):
            await asyncio.sleep(0.02)

    async def _feed(self, stream: StreamLoop, settings: StreamSettings) -> None:
        if settings.scheme not in ("whip", "whep", "wheps"):
            reader = SourceReader(settings, stream.inbox, stream.playhead, lambda: stream.held_s)
            stream.source_hangs = lambda: reader.hangs
            self._pulling[stream.key] = settings

            def pull() -> None:
                reader.run()
                del self._pulling[stream.key]
                self._send(SourceClosed(stream.key))

            return await _on_thread(pull)
        # WebRTC takes memory and seconds to import, so only workers that need it do, and off the event loop.
        await asyncio.to_thread(import_module, "filterd.worker.webrtc")
        from filterd.ingest.webrtc.session import use_addresses
        from filterd.worker.webrtc import WhipEndpoint, pull_whep

        use_addresses([str(address) for address in self._config.webrtc.addresses])
        if settings.scheme == "whip":
            self._endpoints[stream.key] = WhipEndpoint(stream.inbox, stream.playhead)
        else:
            await pull_whep(settings, stream.inbox, stream.playhead)

    async def _answer(self, offer: WhipOffer) -> None:
        endpoint = self._endpoints.get(offer.key)
        try:
            self._send(
                WhipAnswer(offer.session, await endpoint.answer(offer.session, offer.sdp) if endpoint else "")
            )
        except SourceError as error:
            self._send(WhipAnswer(offer.session, refusal=str(error)))

    async def _shed_load(self) -> None:
        shedder = LoadShedder()
        while True:
            await asyncio.sleep(REPORT_S)
            self._shed(shedder)
            # An ended stream's pictures lie in reference cycles, which Python may otherwise keep for hours.
            if time.monotonic() > self._collect_at_s:
                self._collect_at_s = math.inf
                gc.collect()

    def _shed(self, shedder: LoadShedder) -> None:
        streams = self._streams.values()
        lag_s = max((stream.take_lag_s() for stream in streams), default=0.0)
        busy = [stream for stream in streams if stream.status.status in ("live", "stalled")]
        busy.sort(key=lambda stream: (stream.priority, -stream.key))
        levels = dict(zip(busy, shedder.step(lag_s, len(busy), time.monotonic()), strict=True))
        for stream in streams:
            stream.shed = levels.get(stream, 0)


async def _on_thread(function: Callable[[], None]) -> None:
    """Runs a function on a thread of its own. One that lasts as long as a stream would exhaust a pool."""
    executor = ThreadPoolExecutor(1)
    done = executor.submit(function)
    executor.shutdown(wait=False)
    await asyncio.wrap_future(done)


async def serve(commands: AsyncIterator[WorkerCommand], send: Callable[[WorkerMessage], None]) -> None:
    """Runs a worker in this process."""
    await Worker(Config(), send).serve(commands)
