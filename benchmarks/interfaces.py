"""Every command and endpoint on a small input and on one ten times larger.

    python -m benchmarks.interfaces CORPUS

Commands are timed whole, start-up included. A ratio above 10 means that work grows faster than the input.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.footage import Footage
from filterd.ingest.source import read_pictures
from filterd.training.dataset import read_dataset
from tests.support.daemon import Filterd
from tests.support.footage import write_video
from tests.support.servers import free_port, wait_for

SECONDS, CLIPS, STREAMS = 9, 14, 10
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
    length, clips = f"{SECONDS} s of 360p", f"{CLIPS} clips of 1 s"
    fresh = ["--cache", "cache"]
    for name, size, arguments in [
        ("--help", "", []),
        ("scan", length, [video]),
        ("scan", clips, ["clips"]),
        ("scan", clips, ["clips", "--jobs", "1"]),
        ("censor", length, [video, "out.mp4"]),
        ("check", f"{STREAMS} streams", ["-c", "many.yaml"]),
        ("index", clips, ["clips"]),
        ("search", f"the same archive; {length}", ["--like", video]),
        ("search", "the same archive", ["--sketch", "sketch.json"]),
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
        option = [a for a in arguments if a in ("--jobs", "--like", "--sketch")]
        yield " ".join([name, *option]).replace("--jobs", "--jobs 1"), size, time.perf_counter() - began


def endpoints(corpus: Path, folder: Path, scale: int) -> Iterator[Row]:
    """The daemon opens the archive that `index` made."""
    video = Footage("mixed", 360, seconds=SECONDS * scale).path(corpus).read_bytes()
    with Filterd(folder, {f"s{n}": {"url": "whip:"} for n in range(STREAMS * scale)}) as daemon:
        wait_for(lambda: daemon.get("/v1/streams?token=admin")[1].count('"idle"') >= STREAMS * scale)
        shot = json.loads(daemon.get("/v1/shots?token=admin")[1])["shots"][0]["id"]
        streams, shots = f"{STREAMS} streams", f"{CLIPS} shots"
        for path, size, body in [
            *((path, streams, None) for path in ("/", "/healthz", "/metrics", "/v1/streams")),
            *((path, streams, None) for path in ("/v1/streams/s0/verdict", "/live/s0/index.m3u8")),
            ("/v1/streams/s1/override", streams, b'{"verdict": "block"}'),
            *((f"/v1/{name}", streams, None) for name in ("history", "history.csv", "events")),
            *((f"/v1/{name}", shots, None) for name in ("archive", "shots", f"shots/{shot}/similar")),
            ("/v1/search/sketch", shots, SKETCH.encode()),
            ("/v1/search/example", f"{SECONDS} s of 360p", video),
        ]:
            method, times_s = "POST" if body else "GET", []
            for _ in range(5):
                began = time.perf_counter()
                status, text = daemon.get(f"{path}?token=admin", method, body)
                times_s.append(time.perf_counter() - began)
                assert status == (403 if path.endswith("verdict") else 200), (path, status, text)
            yield f"{method} {path.replace(f'/{shot}/', '/<id>/')}", size, statistics.median(times_s)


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
