"""Every command and endpoint on a small input and on one ten times larger.

    python -m benchmarks.speed.interfaces CORPUS

Commands are timed whole, start-up included. A ratio above 10 means that work grows faster than the input.
"""

import asyncio
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from aiortc import RTCConfiguration, RTCPeerConnection

from benchmarks.accuracy.mute import talks
from benchmarks.footage import Footage
from filterd.inference.whisper import RATE
from filterd.ingest.source import read_pictures
from filterd.training.dataset import read_dataset
from tests.support.daemon import Filterd
from tests.support.footage import with_faces, write_video
from tests.support.provider import IptvProvider
from tests.support.servers import free_port, wait_for
from tests.support.speech import write_talk

SECONDS, CLIPS, STREAMS, CHANNELS, PROFILES, BLOCKS = 9, 14, 10, 2000, 9, 1
OPTIONS = ("--jobs", "--forget", "--like", "--sketch", "--text", "--edl")
SKETCH = json.dumps(
    {"object": [[[0.1, 0.5], [0.3, 0.5], [0.2, 0.7]]], "movement": [[[0.2, 0.6], [0.9, 0.6]]]}
)
Row = tuple[str, str, float]


def write_clips(corpus: Path, folder: Path, count: int) -> None:
    """One second each, half of them of football."""
    clips = read_dataset(corpus, "genre")
    for genre in ("football", "other"):
        (folder / genre).mkdir(parents=True)
        paths = [clip.path for clip in clips if clip.labels[0] == genre]
        for number in range(count // 2):
            pictures = islice(read_pictures(paths[number % len(paths)]), 30)
            write_video(folder / genre / f"{number}.mp4", (picture.rgb(320, 180) for picture in pictures))


def commands(corpus: Path, folder: Path, scale: int) -> Iterator[Row]:
    video = Footage("mixed", 360, seconds=SECONDS * scale).path(corpus)
    write_clips(corpus, folder / "clips", CLIPS * scale)
    (folder / "sketch.json").write_text(SKETCH)
    streams = {f"s{number}": {"url": str(video)} for number in range(STREAMS * scale)}
    (folder / "many.yaml").write_text(
        json.dumps({"streams": streams, "mqtt": {"listen": f"127.0.0.1:{free_port()}"}})
    )
    (folder / "link.yaml").write_text(json.dumps({"streams": streams, "state_dir": "linked"}))
    (folder / "linked/tokens").mkdir(parents=True)
    (folder / "linked/tokens/admin").write_text("admin")
    speech = np.concatenate([talk.sound for talk in islice(talks(corpus), 4)])
    talk = write_talk(folder / "talk.mkv", speech[: SECONDS * scale * RATE])
    (folder / "mute.yaml").write_text(json.dumps({"policies": {"default": {"mute": ["list:profanity"]}}}))
    spoken, mutes = f"{SECONDS} s of speech, muted", ["-c", "mute.yaml"]
    length, clips = f"{SECONDS} s of 360p", f"{CLIPS} clips of 1 s"
    fresh = ["--cache", "cache"]
    for name, size, arguments in [
        ("--help", "", []),
        ("scan", length, [video]),
        ("scan", clips, ["clips"]),
        ("scan", clips, ["clips", "--jobs", "1"]),
        ("censor", length, [video, "out.mp4"]),
        ("censor", spoken, [talk, "out.mkv", *mutes]),
        ("scan", spoken, [talk, "--edl", *mutes]),
        ("scan", "the same, when it is done", [talk, "--edl", *mutes]),
        ("link", f"{STREAMS} streams", ["-c", "link.yaml"]),
        ("check", f"{STREAMS} streams", ["-c", "many.yaml"]),
        ("demo", f"{length}, in real time", [video]),
        ("models fetch", "", []),
        ("index", clips, ["clips", "--jobs", "1"]),
        ("index", clips, ["clips", "--forget"]),
        ("index", clips, ["clips"]),
        ("search", f"the same archive; {length}", ["--like", video]),
        ("search", "the same archive", ["--sketch", "sketch.json"]),
        ("search", "the same archive", ["--text", "a game of football"]),
        ("train genre", clips, ["clips", "--out", "genre", *fresh]),
        ("eval genre", f"{clips}, cached", ["clips", *fresh]),
        ("train obscenity", clips, ["clips", "--out", "episode", "--block", "football", *fresh]),
        (
            "eval obscenity",
            f"{clips}, cached",
            ["clips", "--model", "episode", "--block", "football", *fresh],
        ),
    ]:
        began = time.perf_counter()
        command = [sys.executable, "-m", "filterd", *name.split(), *arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        option = [a for a in arguments if a in OPTIONS]
        yield " ".join([name, *option]).replace("--jobs", "--jobs 1"), size, time.perf_counter() - began


async def whip_offer() -> bytes:
    """It names no address, so nothing is dialled."""
    peer = RTCPeerConnection(RTCConfiguration(iceServers=[]))
    peer.addTransceiver("video", "sendonly")
    offer = await peer.createOffer()
    await peer.close()
    return offer.sdp.encode()


def requests(video: bytes) -> list[tuple[str, str, bytes | None]]:
    """In an order that can be repeated."""
    streams, shots, channels = f"{STREAMS} streams", f"{CLIPS} shots", f"{CHANNELS:,} channels"
    plain = ["", "static/app.js", "healthz", "metrics", "v1/streams", "v1/streams/<stream>/verdict"]
    plain += ["v1/streams/<stream>/override", "v1/events/live", "v1/events", "v1/history", "v1/history.csv"]
    plain += [
        "live/<stream>.ts",
        "live/<stream>/index.m3u8",
        "live/<stream>/<segment>.ts",
    ]
    plain += ["v1/session", "v1/publishers/offline", "v1/proxy/hosts", "v1/pardons"]
    profiles, blocks, minute = f"{PROFILES} profiles", f"{BLOCKS} block", b'{"duration_s": 60}'
    archive = ["archive", "shots", "shots/<shot>/picture", "shots/<shot>/similar"]
    return [
        *((f"GET /{path}", streams, None) for path in plain),
        ("POST /v1/streams/<stream>/override", streams, b'{"verdict": "block"}'),
        ("DELETE /v1/streams/<stream>/override", streams, None),
        ("DELETE /v1/streams/<stream>/latch", streams, None),
        ("PUT /v1/streams/<new>/ban", streams, None),
        ("DELETE /v1/streams/<new>/ban", streams, None),
        ("PUT /v1/streams/<new>", streams, b'{"url": "whip:"}'),
        ("PUT /v1/streams/<new>/policy", streams, b'{"policy": "faces"}'),
        ("DELETE /v1/streams/<new>", streams, None),
        ("DELETE /v1/archive/<new>", streams, None),
        ("POST /whip/<publisher>", streams, asyncio.run(whip_offer())),
        ("GET /whip/<publisher>/<session>", streams, None),
        ("DELETE /whip/<publisher>/<session>", streams, None),
        ("POST /v1/mediamtx/login", streams, b'{"user": "u", "password": "p", "action": "read"}'),
        ("PUT /v1/proxy/hosts/<host>", streams, minute),
        ("DELETE /v1/proxy/hosts/<host>", streams, None),
        ("GET /v1/settings", profiles, None),
        ("PUT /v1/settings/profiles/<new>", profiles, b'{"policy": "faces"}'),
        ("DELETE /v1/profiles/<new>/token", profiles, None),
        ("DELETE /v1/settings/profiles/<new>", profiles, None),
        ("PUT /v1/settings/policies/<new>", profiles, b'{"block": ["revealing"]}'),
        ("DELETE /v1/settings/policies/<new>", profiles, None),
        ("GET /v1/profiles", profiles, None),
        ("POST /v1/profiles/<profile>/pause", profiles, minute),
        ("DELETE /v1/profiles/<profile>/pause", profiles, None),
        ("POST /v1/profiles/<profile>/time", profiles, minute),
        ("GET /v1/blocks", blocks, None),
        ("GET /v1/blocks/<block>", blocks, None),
        ("GET /v1/blocks/<block>/frames/<frame>", blocks, None),
        ("POST /v1/blocks/<block>/review", blocks, b'{"wrong": true}'),
        ("DELETE /v1/pardons/<block>", blocks, None),
        *(
            (f"GET /live/{path}", channels, None)
            for path in ("<list>.m3u", "<channel>/logo", "<list>/guide/0.xml")
        ),
        *((f"GET /v1/{path}", shots, None) for path in archive),
        ("POST /v1/search/sketch", shots, SKETCH.encode()),
        ("POST /v1/search/text", shots, b'{"text": "a game of football"}'),
        ("POST /v1/search/example", f"{SECONDS} s of 360p", video),
    ]


def ask(daemon: Filterd, line: str, body: bytes | None, names: dict[str, str]) -> float:
    """The time to the end of the answer, or to the first bytes of one that has no end."""
    method, path = re.sub(r"<(\w+)>", lambda found: names[found[1]], line).split()
    headers = {"Authorization": "Bearer admin"} | (
        {"Content-Type": "application/sdp"} if "whip" in path else {}
    )
    with closing(HTTPConnection("127.0.0.1", daemon.port)) as connection:
        began = time.perf_counter()
        connection.request(method, path, body, headers)
        with connection.getresponse() as reply:
            content = reply.read(1 if line.endswith(("/live", "<stream>.ts")) else None)
            took_s = time.perf_counter() - began
    assert reply.status < 300 or (reply.status == 403 and path.endswith("verdict")), (line, content)
    if location := reply.headers["Location"]:
        names["session"] = location.rpartition("/")[2]
    return took_s


def endpoints(corpus: Path, folder: Path, scale: int) -> Iterator[Row]:
    """The daemon opens the archive that `index` made."""
    video = Footage("mixed", 360, seconds=SECONDS * scale).path(corpus).read_bytes()
    streams = {f"s{number}": {"url": "whip:"} for number in range(STREAMS * scale)}
    faces = with_faces(
        4 * BLOCKS * scale, [(4 * number + 2, 4 * number + 3) for number in range(BLOCKS * scale)]
    )
    film = {"film": {"url": str(write_video(folder / "faces.mp4", faces))}}
    settings = {
        "profiles": {f"p{number}": {"policy": "faces"} for number in range(PROFILES * scale)},
        "proxy": {"listen": f"127.0.0.1:{free_port()}"},
        "review": {"minutes": 30},
        "models": {},
    }
    with IptvProvider(channels=CHANNELS * scale) as provider:
        # The hook only has to know filterd's own login, so no MediaMTX need answer.
        discover = {"api": provider.url, "login_url": provider.url, "username": "u", "password": "p"}
        began = time.perf_counter()
        with Filterd(
            folder,
            streams | film,
            playlists={"tv": {"url": provider.playlist_url}},
            discover=discover,
            **settings,
        ) as daemon:

            def text(path: str) -> str:
                return str(daemon.get(f"{path}?token=admin")[1])

            wait_for(lambda: text("/v1/streams").count('"idle"') >= len(streams))
            yield "run", f"{STREAMS} streams, until all are ready", time.perf_counter() - began
            began = time.perf_counter()
            daemon.popen.send_signal(signal.SIGHUP)
            wait_for(lambda: "reloaded" in daemon.output)
            yield "run, on SIGHUP", f"{STREAMS} streams", time.perf_counter() - began
            names = {
                "stream": "s0",
                "publisher": "s1",
                "new": "new",
                "list": "tv",
                "profile": "p0",
                "host": "school.example",
                "channel": "tv.uk-channel-0",
            }
            names["shot"] = str(json.loads(text("/v1/shots"))["shots"][0]["id"])
            wait_for(lambda: "film: ended" in daemon.output, 90)
            blocks = json.loads(text("/v1/blocks"))["blocks"]
            names["block"] = next(each["id"] for each in blocks if each["name"].startswith("FACE"))
            names["frame"] = str(json.loads(text(f"/v1/blocks/{names['block']}"))["frames"][0]["id"])
            names["segment"] = text("/live/s0/index.m3u8").splitlines()[-1].partition(".")[0]
            asked = requests(video)
            rounds = [[ask(daemon, line, body, names) for line, _, body in asked] for _ in range(5)]
    for (line, size, _), times_s in zip(asked, zip(*rounds, strict=True), strict=True):
        yield line, size, statistics.median(times_s)


def main(corpus: Path) -> None:
    runs = []
    for scale in (1, 10):
        with TemporaryDirectory() as folder:
            runs.append([*commands(corpus, Path(folder), scale), *endpoints(corpus, Path(folder), scale)])
    print(f"On {len(os.sched_getaffinity(0))} cores\n| Interface | Small input | Small | Ten times | Ratio |")
    for (name, size, small_s), (*_, large_s) in zip(*runs, strict=True):
        times = [f"{s:.2f} s" if s > 0.1 else f"{s * 1000:.1f} ms" for s in (small_s, large_s)]
        print(f"| `{name}` | {size} | {' | '.join(times)} | {large_s / small_s:.1f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
