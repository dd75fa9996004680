"""The daemon's Ray driver. It is a separate process, because Ray ends a driver that has lost its cluster."""

import asyncio
import os
from collections.abc import AsyncIterator
from typing import Any

import ray
from ray.exceptions import AuthenticationError, RayError

from filterd.core.errors import FilterdError
from filterd.processes.limits import CHILD_ENVIRONMENT
from filterd.processes.pipes import Send
from filterd.supervisor.cluster.actor import WorkerActor
from filterd.supervisor.cluster.messages import (
    ClusterCapacity,
    ClusterProblem,
    JoinCluster,
    ReleaseWorker,
    WorkerAddress,
    WorkerRequest,
)

_EXIT_S = 1.0
_PLACING_S = 120.0
_SHUN_S = 20.0
_RETRY_S = 10.0
_CAPACITY_EVERY_S = 1.0
_ACTOR: Any = ray.remote(WorkerActor)


class ActorKeeper:
    """Keeps the Ray actor for one `worker_id`, and replaces it when it fails."""

    def __init__(self, join: JoinCluster, send: Send) -> None:
        self._join, self._send = join, send
        self._actor: Any = None
        self._node: str | None = None
        self._working: asyncio.Future[Any] | None = None

    async def provide(self, request: WorkerRequest) -> None:
        """Starts a worker, trying until that succeeds, and sends the daemon its address."""
        # By default Ray takes up to a minute to miss a node, and until then would wait for it.
        shunned = self._node if request.elsewhere else None
        if shunned:
            self.dismiss()
        while True:
            try:
                async with asyncio.timeout(_SHUN_S if shunned else _PLACING_S):
                    return self._send(await self._next_address(request, shunned))
            except TimeoutError:
                self.dismiss()
                shunned = None  # it may be back, and have the only room
            except (RayError, FilterdError) as error:
                self._send(ClusterProblem(_cause(error), request.worker_id))
                shunned = self._node
                self.dismiss()
                await asyncio.sleep(_RETRY_S)

    def dismiss(self) -> None:
        if self._actor is not None:
            ray.kill(self._actor)
        self._actor = self._node = self._working = None

    async def _next_address(self, request: WorkerRequest, shunned: str | None) -> WorkerAddress:
        if self._actor is None:
            self._actor = _ACTOR.options(
                num_cpus=request.cpus,
                max_restarts=-1,
                scheduling_strategy="SPREAD",
                label_selector={"ray.io/node-id": f"!{shunned}"} if shunned else None,
                runtime_env={"env_vars": CHILD_ENVIRONMENT},
            ).remote()
        elif self._working and not (await asyncio.wait([self._working], timeout=_EXIT_S))[0]:
            ray.kill(self._actor, no_restart=False)
            await asyncio.wait([self._working])
        self._node, build = await self._actor.introduce.options(max_task_retries=-1).remote()
        node = next(node for node in await asyncio.to_thread(ray.nodes) if node["NodeID"] == self._node)
        host = node["NodeManagerAddress"]
        if build != self._join.build_id:
            raise FilterdError(f"{host} has another version of filterd ({build}, not {self._join.build_id})")
        port, certificate = await self._actor.listen.remote(host, self._join.certificate)
        self._working = asyncio.gather(self._actor.work.remote(), return_exceptions=True)
        return WorkerAddress(request.worker_id, host, port, certificate, node["NodeManagerPort"])


def _cause(error: Exception) -> str:
    """Returns an error's cause in one line. Ray's messages are pages long."""
    text = str(error)
    if isinstance(error, AuthenticationError):
        return "Ray's token is missing or wrong: RAY_AUTH_TOKEN must be the same here as on the head"
    if "No module named 'filterd" in text:
        return "a node has no filterd, or one too old, in the Python environment of its Ray"
    if text.startswith("Version mismatch"):
        return " ".join(text.split())
    if str(error.__cause__).startswith("No node info found"):
        return "this machine is no node of it: run `ray start` here, as the user who runs filterd"
    return text.strip().rpartition("\n")[2][:300]


async def _report_capacity(send: Send) -> None:
    while True:
        resources = await asyncio.to_thread(ray.cluster_resources)
        send(ClusterCapacity(int(resources.get("CPU", 0))))
        await asyncio.sleep(_CAPACITY_EVERY_S)


async def _drive(messages: AsyncIterator[Any], send: Send) -> None:
    join: JoinCluster = await anext(messages)
    os.chdir("/")  # Ray puts the driver's folder on every worker's import path
    ray.init(join.address, log_to_driver=False)
    keepers: dict[int, ActorKeeper] = {}
    providing: dict[int, asyncio.Task[None]] = {}
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(_report_capacity(send))
        async for message in messages:
            match message:
                case WorkerRequest(worker_id) as request:
                    keeper = keepers.setdefault(worker_id, ActorKeeper(join, send))
                    providing[worker_id] = tasks.create_task(keeper.provide(request))
                case ReleaseWorker(worker_id) if worker_id in keepers:
                    providing.pop(worker_id).cancel()
                    keepers.pop(worker_id).dismiss()


async def serve(messages: AsyncIterator[Any], send: Send) -> None:
    """Joins the cluster and keeps the daemon's workers, in the driver's process."""
    for output in (1, 2):  # Ray's own chatter is in its log folder
        os.dup2(os.open(os.devnull, os.O_WRONLY), output)
    try:
        await _drive(messages, send)
    except Exception as error:  # Ray raises built-in errors of many kinds
        send(ClusterProblem(_cause(error.exceptions[0] if isinstance(error, ExceptionGroup) else error)))
