"""What profiles cost: python -m benchmarks.speed.profiles [CORPUS]

It times their requests. With a corpus, one profile and three then take turns at a looped 720p30 channel. Each
turn is measured over whole loops, in processor time of the daemon and all its processes.
"""

import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path

import aiohttp

from benchmarks.speed.gate import cpu_s, made
from filterd.delivery.channel import LINGER_S
from tests.support.daemon import Filterd
from tests.support.provider import IptvProvider
from tests.support.servers import wait_for

SETTLE_S, WINDOW_S, ROUNDS = 8, 24, 3
POLICIES = {"ana": "strict", "ben": "default", "cy": "no-ads"}
AUDIENCES = (("ana",), tuple(POLICIES))
REQUESTS = (
    ("GET", "/live/tv.m3u?token=view", None),
    ("GET", "/live/tv.m3u?token=p0", None),
    ("GET", "/v1/settings", None),
    ("GET", "/v1/profiles", None),
    ("POST", "/v1/profiles/p0/pause", None),
    ("PUT", "/v1/settings/profiles/p0", b'{"policy": "strict"}'),
    ("PUT", "/v1/settings/policies/strict", b'{"sensitivity": "high"}'),
)


async def share_of_a_core(daemon: Filterd, audience: tuple[str, ...]) -> float:
    received = dict.fromkeys(audience, 0)

    async def view(session: aiohttp.ClientSession, profile: str) -> None:
        async with session.get(f"{daemon.url}/live/tv.ts?token={profile}") as reply:
            async for data in reply.content.iter_any():
                received[profile] += len(data)

    def used_s() -> float:
        return sum(map(cpu_s, (daemon.popen.pid, *daemon.children)))

    async with aiohttp.ClientSession() as session:
        tasks = [asyncio.create_task(view(session, profile)) for profile in audience]
        await asyncio.sleep(SETTLE_S)
        before_s, began_s = used_s(), time.monotonic()
        received.update(dict.fromkeys(audience, 0))
        await asyncio.sleep(WINDOW_S)
        share = (used_s() - before_s) / (time.monotonic() - began_s)
        for task in tasks:
            task.cancel()
    megabits = ", ".join(f"{count * 8e-6 / WINDOW_S:.1f}" for count in received.values())
    print(f"{len(audience)} watching: {share:.1%} of a core, at {megabits} Mbit/s", flush=True)
    return share


def time_requests(channels: int, profiles: int) -> None:
    """Each profile is limited to as many groups, and as many channels, as there are profiles."""
    limits = {
        "groups": [f"Group {2 * n}" for n in range(profiles)],
        "channels": [f"*Channel {n}" for n in range(profiles)],
    }
    people = {f"p{n}": {"token": f"p{n}", **limits} for n in range(profiles)}
    with (
        tempfile.TemporaryDirectory() as name,
        IptvProvider(channels=channels) as provider,
        Filterd(Path(name), {}, playlists={"tv": {"url": provider.playlist_url}}, profiles=people) as daemon,
    ):
        wait_for(lambda: "channel(s)" in daemon.output)
        print(f"{channels} channels and {profiles} profiles")
        for method, path, body in REQUESTS:
            began_s = time.monotonic()
            status, _ = daemon.get(path if "?" in path else f"{path}?token=admin", method, body)
            print(f"  {method} {path}: {status} after {time.monotonic() - began_s:.3f} s")


def compare_audiences(corpus: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, shares = Path(name), {audience: [] for audience in AUDIENCES}
        stream = {"url": str(made(Path(corpus), folder, "720p", loops=60)), "policy": "default"}
        profiles = {profile: {"token": profile, "policy": policy} for profile, policy in POLICIES.items()}
        policies = {"no-ads": {"block": ["explicit", "genre:commercial"]}}
        with Filterd(
            folder, {"tv": stream}, profiles=profiles, policies=policies, detector={}, models={}
        ) as daemon:
            daemon.wait_for_verdict("tv", "allow")
            for audience in AUDIENCES * ROUNDS:
                time.sleep(
                    LINGER_S if len(audience) == 1 else 0
                )  # until the last audience's gates have closed
                shares[audience].append(asyncio.run(share_of_a_core(daemon, audience)))
    one, three = map(statistics.median, shares.values())
    print(f"three profiles cost {three / one:.2f} times one")


if __name__ == "__main__":
    for size in ((10_000, 10), (100_000, 100)):
        time_requests(*size)
    for corpus in sys.argv[1:]:
        compare_audiences(corpus)
