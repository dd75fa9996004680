"""What the gate costs, and what `react` lets through: python -m benchmarks.speed.gate CORPUS [PART...]

The parts are copy, broadcast, broadcast-live, bridge, delay and react. Costs are shares of one core.
"""

import asyncio
import os
import random
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import aiohttp
import av

from filterd.core.picture import Image
from filterd.engine import Engine, EngineSettings
from filterd.gate.items import MediaPacket
from filterd.gate.plan import OutputFormat
from tests.support.daemon import Filterd
from tests.support.engines import faces_engine
from tests.support.footage import face, scenery, write_video
from tests.support.gating import broadcast, gated
from tests.support.numbered import Clip, ffmpeg, number_in
from tests.support.servers import MediaMtx

WINDOW_S = 20
SETTLE_S = 6
_INTERLACED = "-vf fps=50,scale=1920:1080,tinterlace=interleave_top,setfield=tff -flags +ildct+ilme"
CODINGS = {
    "720p": "-vf fps=30,scale=1280:720 -c:v libx264 -preset veryfast -b:v 2500k -g 60 -c:a aac",
    "1080i H.264, AC-3": f"{_INTERLACED} -c:v libx264 -preset veryfast -b:v 10M -c:a ac3 -ac 6 "
    "-x264-params tff=1:open-gop=1:keyint=25:bframes=3",
    "1080i MPEG-2, MP2": f"{_INTERLACED} -c:v mpeg2video -b:v 16M -g 12 -bf 2 -c:a mp2",
    "1080p H.264": "-c:v libx264 -preset veryfast -b:v 4M -x264-params keyint=9999:scenecut=0 -c:a aac",
    "1080p H.265": "-c:v libx265 -preset ultrafast -b:v 3M -c:a aac "
    "-x265-params keyint=9999:scenecut=0:log-level=none",
}


def made(corpus: Path, folder: Path, coding: str, loops: int) -> Path:
    """Eight seconds of football, with a debate's sound."""
    inputs = [
        "-i",
        corpus / "hd/football_1.mp4",
        "-i",
        corpus / "hd/debate.mp4",
        "-map",
        "0:v",
        "-map",
        "1:a",
    ]
    ffmpeg(*inputs, "-t", 8, "-ar", 48000, *CODINGS[coding].split(), folder / "once.mp4")
    ffmpeg("-stream_loop", loops - 1, "-i", folder / "once.mp4", "-c", "copy", folder / "source.ts")
    return folder / "source.ts"


def cpu_s(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


async def watched(daemon: Filterd, viewers: int) -> dict[str, float]:
    received = [0] * viewers

    async def view(session: aiohttp.ClientSession, index: int) -> None:
        async with session.get(f"{daemon.url}/live/tv.ts?token=view") as reply:
            async for data in reply.content.iter_any():
                received[index] += len(data)

    def totals() -> dict[str, float]:
        return {
            "daemon": cpu_s(daemon.popen.pid),
            "worker": cpu_s(daemon.workers[0]),
            "gate": daemon.metric("filterd_stage_cpu_seconds_total", stage="gate"),
            "frames": daemon.metric("filterd_frames_total"),
            "dropped": daemon.metric("filterd_dropped_frames_total"),
            "clock": time.monotonic(),
        } | {f"viewer {index}": count for index, count in enumerate(received)}

    async with aiohttp.ClientSession() as session:
        tasks = [asyncio.create_task(view(session, index)) for index in range(viewers)]
        await asyncio.sleep(SETTLE_S)
        before = totals()
        await asyncio.sleep(WINDOW_S)
        after = totals()
        held = sum(not task.done() for task in tasks)
        for task in tasks:
            task.cancel()
    rates = {name: (after[name] - before[name]) / (after["clock"] - before["clock"]) for name in after}
    megabits = [rates[f"viewer {index}"] * 8e-6 for index in range(viewers)] or [0]
    print(
        f"  {held} of {viewers} viewers held, at {min(megabits):.2f} to {max(megabits):.2f} Mbit/s; "
        f"{rates['frames']:.1f} frames/s, {rates['dropped']:.1f} dropped; daemon {rates['daemon']:.1%}, "
        f"worker {rates['worker']:.1%}, of which the gate {rates['gate']:.1%}"
    )
    return rates


def live(corpus: Path, folder: Path, coding: str, audiences: tuple[int, ...]) -> None:
    print(coding)
    stream = {"url": str(made(corpus, folder, coding, loops=20)), "policy": "default"}
    with Filterd(folder, {"tv": stream}) as daemon:
        daemon.wait_for_verdict("tv", "allow")
        rates = [asyncio.run(watched(daemon, viewers)) for viewers in audiences]
    for viewers, rate in zip(audiences[1:], rates[1:], strict=True):
        added = rate["daemon"] - rates[0]["daemon"] + rate["gate"]
        print(f"  with {viewers} watching, the gate adds {added:.1%}")


def offline(corpus: Path, folder: Path, coding: str, heights: tuple[int | None, ...] = (None,)) -> None:
    """Decoding, analysis, gate and muxer in one thread. This can be trusted on a busy machine."""
    source = made(corpus, folder, coding, loops=3)
    engine = Engine(EngineSettings())
    for height in heights:
        began_s = time.process_time()
        output = broadcast(
            gated(source, engine.analyzer("default"), OutputFormat(max_height=height), delay_s=2)
        )
        share = (time.process_time() - began_s) / 24
        print(f"{coding}, max_height {height}: {share:.0%} in all, {len(output.read()) / 3e6:.1f} Mbit/s out")


def delay(folder: Path, **settings: str) -> None:
    """How much later a frame is decoded from the gate than straight from the camera."""

    def decoded_at(url: str) -> dict[int | None, float]:
        times_s = {}
        with av.open(
            url, options={"rtsp_transport": "tcp", "analyzeduration": "200000"}, timeout=30
        ) as source:
            for frame in source.decode(video=0):
                times_s[number := number_in(frame.to_ndarray(format="gray"))] = time.monotonic()
                if number and number > 25 * 30:
                    break
        return times_s

    clip = Clip(40 * 30, b_frames=0, audio=("aac",)).write(folder / "in.mp4")
    with MediaMtx(folder) as server, server.publisher(clip, "tv"):
        stream = {"url": server.url("tv"), "policy": "default", **settings}
        with Filterd(folder, {"tv": stream}) as daemon, ThreadPoolExecutor() as threads:
            daemon.wait_for_verdict("tv", "allow")
            direct, through = threads.map(
                decoded_at, [server.url("tv"), f"{daemon.url}/live/tv.ts?token=view"]
            )
    delays_s = [through[number] - direct[number] for number in range(15 * 30, 25 * 30) if number in through]
    print(f"delay {settings}: median {statistics.median(delays_s):.2f} s, most {max(delays_s):.2f} s")


def entrance(kind: str, index: int, since: int) -> tuple[Image, bool]:
    """A frame, `since` frames after the face began to appear, and whether at least half of it is there."""
    picture = scenery(index).copy()
    if since < 0:
        return picture, False
    if kind == "inset":
        picture[10:70, 20:80] = face(60, 60)
        return picture, True
    share = min(1, (since + 1) / 30) if kind == "fade" else 1
    return (share * face() + (1 - share) * picture).astype("uint8"), share >= 0.5


def react(folder: Path, cases: int = 15) -> None:
    engine = faces_engine()
    for kind in ("cut", "inset", "fade"):
        leaks: dict[str, list[int]] = {"react": [], "hold": []}
        for start in random.Random(0).sample(range(30, 90), cases):
            frames = [entrance(kind, index, index - start) for index in range(start + 75)]
            path = write_video(
                folder / "in.ts", (picture for picture, _ in frames), options={"bf": "0", "g": "30"}
            )
            for mode, counts in leaks.items():
                items = gated(path, engine.analyzer("faces"), mode=mode)
                counts.append(
                    sum(frames[round(i.position_s * 30)][1] for i in items if isinstance(i, MediaPacket))
                )
        for mode, counts in leaks.items():
            print(
                f"{kind}, {mode}: face frames shown, median {statistics.median(counts)}, most {max(counts)}"
            )


def main(corpus: str, *parts: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        where = Path(corpus), Path(name)
        for part in parts or ("copy", "broadcast", "broadcast-live", "bridge", "delay", "react"):
            if part == "copy":
                live(*where, "720p", (0, 1, 50))
            elif part == "broadcast":
                offline(*where, "1080i H.264, AC-3", (None, 540))
                offline(*where, "1080i MPEG-2, MP2")
            elif part == "broadcast-live":
                live(*where, "1080i H.264, AC-3", (1,))
            elif part == "bridge":
                offline(*where, "1080p H.264")
                offline(*where, "1080p H.265")
            elif part == "delay":
                delay(where[1])
                delay(where[1], policy="strict")
                delay(where[1], mode="react")
            elif part == "react":
                react(where[1])


if __name__ == "__main__":
    main(*sys.argv[1:])
