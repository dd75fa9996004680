"""What the supervisor spends on each stream: python -m benchmarks.speed.supervisor CORPUS [STREAMS...]

What a real worker says of mixed footage is recorded, and another process plays that to the daemon for every
stream, over the TLS links of a cluster. The daemon is whole, with Mosquitto, the archive and a Prometheus's
scrapes. Only the analysis is missing, which no one machine could do for so many.
"""

import asyncio
import multiprocessing
import random
import re
import sys
import tempfile
import time
import urllib.request
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import yaml

from benchmarks.footage import Footage
from filterd.config import Config, StreamSettings, load_config
from filterd.core.events import Verdict
from filterd.daemon.service import running
from filterd.processes import pipes
from filterd.supervisor.cluster.link import RemoteWorker
from filterd.supervisor.cluster.messages import WorkerAddress
from filterd.supervisor.cluster.tls import TlsIdentity
from filterd.supervisor.worker_link import LocalPool
from filterd.worker.messages import Configure, StartStream, StreamReport
from tests.support.servers import Mosquitto

STREAMS_A_WORKER = 6
WARM_S, MEASURED_S, SCRAPE_S = 15, 30, 15
FOOTAGE = Footage("mixed", 360, seconds=90)


async def record(video):
    """A worker's reports, each with the time at which it came."""
    worker, reports = await LocalPool(1).start(), []
    worker.send(Configure(Config()))
    worker.send(StartStream(0, StreamSettings(url=str(video), loop=True), 0))
    while not reports or reports[-1][1].position_s < FOOTAGE.seconds - 1:
        if isinstance(report := await worker.receive(), StreamReport) and report.status.status == "live":
            reports.append((report.position_s, report))
    await worker.stop()
    return reports


def play(recording, certificate, addresses, sent_bytes):
    identity = TlsIdentity()
    verdicts = [event for _, report in recording for event in report.events if isinstance(event, Verdict)]

    async def stream(start, writer):
        key = start.key
        reports = recording[random.Random(key).randrange(len(recording) // 3) :]
        began_s = time.monotonic() - reports[0][0]
        writer.write(
            pipes.encode(replace(reports[0][1], key=key, events=tuple(verdicts[:1]), archive_batch=None))
        )
        for at_s, report in reports[1:]:
            await asyncio.sleep(began_s + at_s - time.monotonic())
            shots = tuple(
                shot if start.outlined else replace(shot, frames=None) for shot in report.archive_batch.shots
            )
            data = pipes.encode(
                replace(report, key=key, archive_batch=replace(report.archive_batch, shots=shots))
            )
            writer.write(data)
            sent_bytes.value += len(data)
            await writer.drain()

    async def worker(reader, writer):
        with suppress(OSError, ExceptionGroup):
            async with asyncio.TaskGroup() as tasks:
                while command := await pipes.read(reader):
                    if isinstance(command, StartStream):
                        tasks.create_task(stream(command, writer))

    async def serve():
        context = identity.context(certificate, server=True)
        server = await asyncio.start_server(worker, "127.0.0.1", ssl=context, backlog=1000)
        addresses.put(WorkerAddress(0, *server.sockets[0].getsockname(), identity.certificate, 0))
        await server.serve_forever()

    asyncio.run(serve())


def memory_mib():
    return int(re.search(r"VmRSS:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def scrape(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
        return len(reply.read())


async def report(service, sent_bytes, state_dir):
    streams = service.states.streams.values()

    def readings():
        video_s = sum(state.position_s for state in streams)
        stored = sum(path.stat().st_size for path in state_dir.glob("archive*"))
        return np.array([time.monotonic(), time.process_time(), video_s, sent_bytes.value, stored])

    await asyncio.sleep(WARM_S)
    began = readings()
    for _ in range(MEASURED_S // SCRAPE_S):
        scraping = asyncio.to_thread(scrape, f"http://{service.http}/metrics")
        scraped, _ = await asyncio.gather(scraping, asyncio.sleep(SCRAPE_S))
    wall_s, cpu_s, video_s, sent, stored = readings() - began
    print(
        f"{len(streams)} streams at {video_s / wall_s / len(streams):.2f} of real time: "
        f"{cpu_s / wall_s:.1%} of a core, {memory_mib():.0f} MiB, links {sent / wall_s / 1000:.0f} kB/s, "
        f"a scrape {scraped / 1000:.0f} kB; for a second of one stream {1000 * cpu_s / video_s:.2f} ms, "
        f"{sent / video_s / 1000:.1f} kB on the link, {stored / video_s:.0f} bytes in the archive",
        flush=True,
    )


async def measure(count, recording, folder, broker):
    spawning, identity = multiprocessing.get_context("spawn"), TlsIdentity()
    addresses, sent_bytes = spawning.Queue(), spawning.RawValue("q")
    player = spawning.Process(target=play, args=(recording, identity.certificate, addresses, sent_bytes))
    player.start()
    address = addresses.get()

    class Pool(LocalPool):
        elastic = True

        async def start(self):
            return await RemoteWorker.connect(address, identity)

    streams = {f"room-{n}": {"url": f"rtsp://camera-{n}.invalid/main"} for n in range(count)}
    settings = {"streams": streams, "mqtt": {"url": broker}, "http": {"listen": "127.0.0.1:0"}}
    (folder / "config.yaml").write_text(yaml.safe_dump(settings | {"state_dir": "state"}))
    pool = Pool(-(-count // STREAMS_A_WORKER))
    try:
        with patch("filterd.supervisor.supervisor._pool_for", return_value=pool):
            async with running(load_config(folder / "config.yaml")) as service:
                await report(service, sent_bytes, folder / "state")
    finally:
        player.kill()


def in_a_fresh_process(count, recording):
    with tempfile.TemporaryDirectory() as scratch, Mosquitto(Path(scratch)) as broker:
        asyncio.run(measure(count, recording, Path(scratch), broker.url))


def main(corpus, counts):
    recording = asyncio.run(record(FOOTAGE.path(corpus)))
    for count in counts:
        process = multiprocessing.get_context("spawn").Process(
            target=in_a_fresh_process, args=(count, recording)
        )
        process.start()
        process.join()


if __name__ == "__main__":
    main(Path(sys.argv[1]), [*map(int, sys.argv[2:])] or [1, 100, 1000])
