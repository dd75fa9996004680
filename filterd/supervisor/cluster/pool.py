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
from filterd.processes import pipes
from filterd.supervisor.cluster.link import RemoteWorker, reach
from filterd.supervisor.cluster.messages import Capacity, Dismiss, Door, Join, Trouble, Want, build
from filterd.supervisor.cluster.tls import Identity
from filterd.supervisor.worker_link import NoWorkerError, Starter, WorkerLink, kill, spawn

log = logging.getLogger(__name__)

_PLACING_S = 10.0
_RESTART_S = 30.0  # longer, as one of the streams may be at fault, and would harm the workers that took it
_LOOK_S = 0.5
# As on one machine, workers that are apart come on top of one for each core, but not on a node without CPUs.
_SHARED_CPUS, _APART_CPUS = 0.99, 0.001


class Driver:
    """One driver process after another."""

    def __init__(self, settings: ClusterSettings) -> None:
        if find_spec("ray") is None:
            raise ConfigError(
                "cluster: Ray is not installed; install filterd with its extra, filterd[cluster]"
            )
        self.identity = Identity()
        self.name = f"the cluster at {settings.address}"
        self._address = settings.address
        self._join = Join(str(settings.address), build(), self.identity.certificate)
        self._commands: asyncio.StreamWriter | None = None

    def send(self, message: object) -> None:
        if self._commands and not self._commands.is_closing():
            self._commands.write(pipes.encode(message))

    async def run(self) -> AsyncGenerator[Capacity | Door | Trouble, None]:
        """What one process says, which begins with a `Capacity`. Ends in a FilterdError."""
        try:
            await reach(*self._address)
            process = await spawn("filterd.supervisor.cluster.driver")
        except OSError as error:
            raise FilterdError(f"{self.name}: {cause_of_failure(error)}") from None
        assert process.stdout
        self._commands = process.stdin
        try:
            self.send(self._join)
            while message := await pipes.read(process.stdout):
                if isinstance(message, Trouble) and message.post is None:
                    raise FilterdError(f"{self.name}: {message.text}")
                yield message
            raise FilterdError(f"{self.name}: the connection to it was lost")
        finally:
            self._commands = None
            kill(process)
            await process.communicate()


class Post:
    """Its `want` stands, through any number of drivers, until a `door` comes."""

    def __init__(self, number: int, cpus: float, cluster: "Cluster") -> None:
        self.want: Want | None = None
        self.doors = asyncio.Queue[Door](1)
        self.trouble = ""
        self._number, self._cpus, self._cluster = number, cpus, cluster
        self._last: RemoteWorker | None = None
        self._due_s = 0.0

    async def start(self) -> WorkerLink:
        if self.want is None and self.doors.empty():
            self.want = Want(self._number, self._cpus, bool(self._last and self._last.node_lost))
            restarts = self._last and not self._last.node_lost
            self._due_s, self.trouble = time.monotonic() + (_RESTART_S if restarts else _PLACING_S), ""
            self._cluster.ask(self.want)
        door = await self._door()
        try:
            self._last = await RemoteWorker.connect(door, self._cluster.driver.identity)
        except OSError as error:
            raise NoWorkerError(f"its worker on {door.host}: {cause_of_failure(error)}") from None
        return self._last

    async def _door(self) -> Door:
        while True:
            try:
                async with asyncio.timeout(_LOOK_S):
                    return await self.doors.get()
            except TimeoutError:
                if cause := self._cluster.trouble or self.trouble:
                    raise NoWorkerError(cause) from None
                if time.monotonic() > self._due_s:
                    raise NoWorkerError(f"waiting for a free CPU in {self._cluster.driver.name}") from None


class Cluster:
    elastic = True

    def __init__(self, settings: ClusterSettings, tasks: asyncio.TaskGroup) -> None:
        self.size = 1
        self.trouble = ""
        self.driver = Driver(settings)
        self._most = settings.workers
        self._cpus: int | None = None  # None while no driver has joined
        self._numbers = itertools.count()
        self._posts: dict[int, Post] = {}
        self._driving = tasks.create_task(self._keep_driving())

    @contextmanager
    def post(self, apart: bool) -> Iterator[Starter]:
        number = next(self._numbers)
        self._posts[number] = Post(number, _APART_CPUS if apart else _SHARED_CPUS, self)
        try:
            yield self._posts[number].start
        finally:
            del self._posts[number]
            self.ask(Dismiss(number))

    def close(self) -> None:
        self._driving.cancel()

    def ask(self, message: Want | Dismiss) -> None:
        if self._cpus is not None:
            self.driver.send(message)

    async def _keep_driving(self) -> None:
        backoff = Backoff()
        while True:
            began_s = time.monotonic()
            try:
                async with aclosing(self.driver.run()) as messages:
                    async for message in messages:
                        self._hear(message)
            except FilterdError as error:
                if str(error) != self.trouble:
                    log.error("%s; trying again", error)
                self._cpus, self.trouble = None, str(error)
            await asyncio.sleep(backoff.after(time.monotonic() - began_s))

    def _hear(self, message: Capacity | Door | Trouble) -> None:
        match message:
            case Capacity(cpus) if cpus != self._cpus:
                log.info("%s has %d CPU(s)", self.driver.name, cpus)
                if self._cpus is None:
                    for want in filter(None, (post.want for post in self._posts.values())):
                        self.driver.send(want)
                self._cpus, self.trouble, self.size = cpus, "", min(max(cpus, 1), self._most)
            case Door(number) if post := self._posts.get(number):
                post.want = None
                post.doors.put_nowait(message)
            case Trouble(text, int(number)) if (post := self._posts.get(number)) and text != post.trouble:
                log.error("a worker cannot start: %s", text)
                post.trouble = text


async def try_cluster(settings: ClusterSettings) -> str:
    driver = Driver(settings)
    async with aclosing(driver.run()) as messages:
        capacity = await anext(messages)
    assert isinstance(capacity, Capacity)
    if not capacity.cpus:
        raise FilterdError(f"{driver.name} has no CPUs")
    return f"{driver.name} has {capacity.cpus} CPU(s)"
