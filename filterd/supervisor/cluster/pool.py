"""A Ray cluster as the supervisor's source of workers. The daemon itself never imports Ray."""

import asyncio
import itertools
import logging
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from importlib.util import find_spec

from filterd.config import ClusterSettings
from filterd.core.errors import ConfigError, FilterdError
from filterd.core.network import Backoff, cause_of_failure
from filterd.processes.child import ChildProcess
from filterd.processes.limits import Limits
from filterd.supervisor.cluster.link import RemoteWorker, reach
from filterd.supervisor.cluster.messages import (
    ClusterCapacity,
    ClusterProblem,
    JoinCluster,
    ReleaseWorker,
    WorkerAddress,
    WorkerRequest,
    build_id,
)
from filterd.supervisor.cluster.tls import TlsIdentity
from filterd.supervisor.worker_link import NoWorkerError, WorkerLink, WorkerStarter

log = logging.getLogger(__name__)

_PLACING_S = 10.0
_RESTART_S = 30.0  # longer, as one of the streams may be at fault, and would harm the workers that took it
_POLL_S = 0.5
# As on one machine, isolated workers come on top of one for each core, but not on a node without CPUs.
_SHARED_CPUS, _ISOLATED_CPUS = 0.99, 0.001


class RayDriver:
    """The daemon's hold on the Ray driver's process. Each `run` starts a new one."""

    def __init__(self, settings: ClusterSettings) -> None:
        if find_spec("ray") is None:
            raise ConfigError(
                "cluster: Ray is not installed; install filterd with its extra, filterd[cluster]"
            )
        self.identity = TlsIdentity()
        self.name = f"the cluster at {settings.address}"
        self._address = settings.address
        self._join = JoinCluster(str(settings.address), build_id(), self.identity.certificate)
        self._child: ChildProcess | None = None

    def send(self, message: object) -> None:
        if self._child:
            self._child.send(message)

    async def run(self) -> AsyncGenerator[ClusterCapacity | WorkerAddress | ClusterProblem]:
        """Starts a driver and yields its messages, a `ClusterCapacity` first. Ends in a FilterdError."""
        try:
            await reach(*self._address)
            # Ray reserves far more memory than it uses.
            child = await ChildProcess.start("filterd.supervisor.cluster.driver", Limits(capped=False))
        except OSError as error:
            raise FilterdError(f"{self.name}: {cause_of_failure(error)}") from None
        self._child = child
        try:
            self.send(self._join)
            while message := await child.receive():
                if isinstance(message, ClusterProblem) and message.worker_id is None:
                    raise FilterdError(f"{self.name}: {message.text}")
                yield message
            raise FilterdError(f"{self.name}: the connection to it was lost")
        finally:
            self._child = None
            await child.stop()


class RequestedWorker:
    """One worker that was asked of Ray.

    Its `request` is repeated to each new driver, until the worker's address arrives.
    """

    def __init__(self, number: int, cpus: float, cluster: ClusterPool) -> None:
        self.request: WorkerRequest | None = None
        self.addresses = asyncio.Queue[WorkerAddress](1)
        self.problem = ""
        self._number, self._cpus, self._cluster = number, cpus, cluster
        self._last: RemoteWorker | None = None
        self._due_s = 0.0

    async def start(self) -> WorkerLink:
        if self.request is None and self.addresses.empty():
            self.request = WorkerRequest(self._number, self._cpus, bool(self._last and self._last.node_lost))
            restarts = self._last and not self._last.node_lost
            self._due_s, self.problem = time.monotonic() + (_RESTART_S if restarts else _PLACING_S), ""
            self._cluster.ask(self.request)
        address = await self._address()
        try:
            self._last = await RemoteWorker.connect(address, self._cluster.driver.identity)
        except OSError as error:
            raise NoWorkerError(f"its worker on {address.host}: {cause_of_failure(error)}") from None
        return self._last

    async def _address(self) -> WorkerAddress:
        while True:
            try:
                async with asyncio.timeout(_POLL_S):
                    return await self.addresses.get()
            except TimeoutError:
                if cause := self._cluster.problem or self.problem:
                    raise NoWorkerError(cause) from None
                if time.monotonic() > self._due_s:
                    raise NoWorkerError(f"waiting for a free CPU in {self._cluster.driver.name}") from None


class ClusterPool:
    """A `WorkerPool` whose workers are Ray actors, one for each CPU of the cluster up to a limit."""

    elastic = True

    def __init__(self, settings: ClusterSettings, tasks: asyncio.TaskGroup) -> None:
        self.size = 1
        self.problem = ""
        self.driver = RayDriver(settings)
        self._most = settings.workers
        self._cpus: int | None = None  # None while no driver has joined
        self._numbers = itertools.count()
        self._requested: dict[int, RequestedWorker] = {}
        self._driving = tasks.create_task(self._keep_driving())

    @contextmanager
    def reserve(self, isolated: bool) -> Iterator[WorkerStarter]:
        number = next(self._numbers)
        self._requested[number] = RequestedWorker(number, _ISOLATED_CPUS if isolated else _SHARED_CPUS, self)
        try:
            yield self._requested[number].start
        finally:
            del self._requested[number]
            self.ask(ReleaseWorker(number))

    def close(self) -> None:
        self._driving.cancel()

    def ask(self, message: WorkerRequest | ReleaseWorker) -> None:
        if self._cpus is not None:
            self.driver.send(message)

    async def _keep_driving(self) -> None:
        backoff = Backoff()
        while True:
            began_s = time.monotonic()
            try:
                async with aclosing(self.driver.run()) as messages:
                    async for message in messages:
                        self._on_message(message)
            except FilterdError as error:
                if str(error) != self.problem:
                    log.error("%s; trying again", error)
                self._cpus, self.problem = None, str(error)
            await asyncio.sleep(backoff.after(time.monotonic() - began_s))

    def _on_message(self, message: ClusterCapacity | WorkerAddress | ClusterProblem) -> None:
        match message:
            case ClusterCapacity(cpus) if cpus != self._cpus:
                log.info("%s has %d CPU(s)", self.driver.name, cpus)
                if self._cpus is None:
                    for request in filter(
                        None, (requested.request for requested in self._requested.values())
                    ):
                        self.driver.send(request)
                self._cpus, self.problem, self.size = cpus, "", min(max(cpus, 1), self._most)
            case WorkerAddress(number) if requested := self._requested.get(number):
                requested.request = None
                requested.addresses.put_nowait(message)
            case ClusterProblem(text, int(number)) if (
                requested := self._requested.get(number)
            ) and text != requested.problem:
                log.error("a worker cannot start: %s", text)
                requested.problem = text


async def try_cluster(settings: ClusterSettings) -> str:
    driver = RayDriver(settings)
    async with aclosing(driver.run()) as messages:
        capacity = await anext(messages)
    assert isinstance(capacity, ClusterCapacity)
    if not capacity.cpus:
        raise FilterdError(f"{driver.name} has no CPUs")
    return f"{driver.name} has {capacity.cpus} CPU(s)"
