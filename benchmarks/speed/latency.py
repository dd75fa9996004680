"""How long after a cut to a face `mosquitto_sub` prints the block, and what live streams cost.

    python -m benchmarks.speed.latency CORPUS [--over rtsp whep whip] [--streams N] [--loops N] [--checked]

The footage alternates surfing and news under the `faces` policy. The clock starts when the publisher sends
the cut's first frame to MediaMTX (behind a password), or when Chromium shows it.

With `--checked` the cut is to a close-up that a rewired network flags weakly as explicit, so that each block
waits for the person check.
"""

import argparse
import heapq
import itertools
import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import av
import numpy as np

from filterd.classify.topics import load_topic_model
from filterd.core.picture import Image
from filterd.ingest.source import read_pictures
from tests.support.daemon import Filterd
from tests.support.engines import EXPLICIT_LABELS, FACE_LABELS, rewire
from tests.support.footage import with_faces, write_video
from tests.support.servers import MediaMtx, Mosquitto, Process, program, wait_for
from tests.support.whip import browser_publishing

SURFING_S, NEWS_S, PAIRS = 7, 3, 6
PAIR_S = SURFING_S + NEWS_S
LOGIN = {"username": "viewer", "password": "benchmark"}
Cuts = dict[str, list[float]]


def write_footage(corpus: Path, path: Path, height: int) -> Path:
    def frames(clip: Path, seconds: int) -> Iterator[Image]:
        """At 30 a second. A short clip is played again."""
        pictures = list(read_pictures(clip))
        for index in range(seconds * 30):
            picture = pictures[int(index / 30 / pictures[-1].duration_s) % len(pictures)]
            yield picture.rgb(height * 16 // 9, height)

    def edit() -> Iterator[Image]:
        surfing, news = (sorted((corpus / "clips" / kind).glob("*.mp4")) for kind in ("surfing", "news"))
        for waves, anchor in itertools.islice(zip(surfing[3::2], news[::2], strict=False), PAIRS):
            yield from frames(waves, SURFING_S)
            yield from frames(anchor, NEWS_S)

    # Without B-frames, which WebRTC cannot carry.
    options = {"preset": "veryfast", "bf": "0", "g": "60", "b": str(2_500_000 * height**2 // 720**2)}
    return path if path.exists() else write_video(path, edit(), options=options)


def write_checked_footage(path: Path, height: int) -> Path:
    spans = [(pair * PAIR_S + SURFING_S, (pair + 1) * PAIR_S) for pair in range(PAIRS)]
    frames = with_faces(PAIRS * PAIR_S, spans, width=height * 16 // 9, height=height)
    return (
        path
        if path.exists()
        else write_video(path, frames, options={"preset": "veryfast", "bf": "0", "g": "60"})
    )


def publish(video: Path, urls: dict[str, str], loops: int) -> Cuts:
    """Sends the video to each URL in real time, with the cuts of different streams spread evenly."""
    cuts: Cuts = {name: [] for name in urls}
    with ExitStack() as stack:
        source = stack.enter_context(av.open(video))
        packets = [(bytes(packet), packet.is_keyframe) for packet in source.demux() if packet.size]

        def schedule(number: int, name: str) -> Iterator[tuple[float, str, int, Any]]:
            output = stack.enter_context(av.open(urls[name], "w", "rtsp", {"rtsp_transport": "tcp"}))
            output.add_stream_from_template(source.streams.video[0])
            for index in range(loops * len(packets)):
                yield index / 30 + number * PAIR_S / len(urls), name, index, output

        began_s = time.time()
        for due_s, name, index, output in heapq.merge(*itertools.starmap(schedule, enumerate(urls))):
            time.sleep(max(0, began_s + due_s - time.time()))
            if index % (PAIR_S * 30) == SURFING_S * 30:
                cuts[name].append(time.time())
            data, is_keyframe = packets[index % len(packets)]
            packet = av.Packet(data)
            packet.stream, packet.is_keyframe = output.streams[0], is_keyframe
            packet.time_base, packet.pts, packet.dts = Fraction(1, 30), index, index
            output.mux(packet)
    return cuts


def publish_from_browser(folder: Path, video: Path, daemon: Filterd) -> Cuts:
    cuts_s = [SURFING_S + pair * PAIR_S for pair in range(PAIRS)]
    with browser_publishing(folder, video, f"{daemon.url}/whip/s0", cuts_s) as browser:
        wait_for(lambda: browser.output.count("cut at") == PAIRS, 3 * PAIRS * PAIR_S, lambda: daemon.output)
        time.sleep(NEWS_S - 1)
        return {"s0": [float(moment) for moment in re.findall(r"cut at ([\d.]+)", browser.output)]}


def measure(
    over: str, video: Path, folder: Path, count: int, loops: int, checked: bool, topics: bool
) -> None:
    names = [f"s{number}" for number in range(count if over != "whip" else 1)]
    with Mosquitto(folder) as broker, MediaMtx(folder, LOGIN["password"], hls=False) as server:
        url_of = {"rtsp": server.url, "whep": f"whep://127.0.0.1:{server.webrtc_port}/{{}}/whep".format}
        streams = {
            n: {"url": url_of[over](n), **LOGIN} if over in url_of else {"url": "whip:"} for n in names
        }
        settings: dict[str, Any] = {"mqtt": {"url": broker.url}, "workers": len(os.sched_getaffinity(0))}
        settings["models"] = {"scenes": not checked}
        if topics:
            settings["policies"] = {
                "faces": {"block": [*FACE_LABELS, *(f"topic:{t.name}" for t in load_topic_model().built_in)]}
            }
        if checked:
            settings["detector"] = {"model": str(rewire(folder / "weak.onnx", EXPLICIT_LABELS[0], 0.7))}
            streams = {name: {**stream, "policy": "default"} for name, stream in streams.items()}
        listen = [program("mosquitto_sub"), "-h", "127.0.0.1", "-p", broker.port, "-t", "filterd/+/events"]
        with (
            Process([*listen, "-F", "%U %p"], folder / "heard.log") as subscriber,
            Filterd(folder, streams, **settings) as daemon,
        ):
            wait_for(lambda: daemon.get("/healthz")[0] == 200)
            wait_for(lambda: "SigLIP is ready" in daemon.output)
            processes = [daemon.popen.pid, *daemon.children]
            began_s = cpu_s(processes)
            if over == "whip":
                cuts = publish_from_browser(folder, video, daemon)
            else:
                cuts = publish(video, {name: server.url(name) for name in names}, loops)
            video_s = daemon.metric("filterd_frames_total") / 30
            used_s, staged_s = cpu_s(processes) - began_s, daemon.metric("filterd_stage_cpu_seconds_total")
            print(f"{over}, {len(names)} stream(s):")
            print(f"  CPU per video-second: {1000 * used_s / video_s:.0f} ms, ", end="")
            print(f"of which decoding and analysis {1000 * staged_s / video_s:.0f} ms")
            print(f"  peak memory: {peak_mb(processes):.0f} MB in {len(processes)} processes")
            if checked:
                outcomes = ("upheld", "cleared", "unanswered")
                counts = {
                    each: daemon.metric("filterd_person_checks_total", outcome=each) for each in outcomes
                }
                print(f"  person checks: {counts}; its process: {peak_mb(daemon.inference_processes):.0f} MB")
            print(f"  frames dropped: {daemon.metric('filterd_dropped_frames_total'):.0f}")
            lines = [line.split(" ", 1) for line in subscriber.output.splitlines()]
    report(cuts, [(float(moment), json.loads(text)) for moment, text in lines])


def report(cuts: Cuts, heard: list[tuple[float, dict[str, Any]]]) -> None:
    delays_s, not_allowed, lapses = [], 0, 0
    for name, moments in cuts.items():
        verdicts = [
            (at, event) for at, event in heard if (event["stream"], event["type"]) == (name, "verdict")
        ]
        lapses += sum(
            moments[0] < at < moments[-1] and event["reason"] == "unjudged" for at, event in verdicts
        )
        for cut in moments:
            if [event["verdict"] for at, event in verdicts if at < cut][-1] != "allow":
                not_allowed += 1
                continue
            blocks = (
                at for at, event in verdicts if at >= cut and event["reason"].startswith(("FACE", "explicit"))
            )
            delays_s.append(next(blocks, np.inf) - cut)
    print(f"  {len(delays_s)} cuts from allow ({not_allowed} more found the stream blocked or unjudged)")
    if delays_s:
        print(f"  cut to block: median {np.median(delays_s):.3f} s, worst {max(delays_s):.3f} s, ", end="")
        print(f"{sum(delay_s <= 0.5 for delay_s in delays_s)} within 0.5 s, ", end="")
        print(f"{sum(delay_s <= 1 for delay_s in delays_s)} within 1 s")
    print(f"  lapses into unjudged: {lapses}; genre events: {sum(e['type'] == 'genre' for _, e in heard)}")


def cpu_s(processes: list[int]) -> float:
    fields = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in processes)
    return sum(int(field[11]) + int(field[12]) for field in fields) / os.sysconf("SC_CLK_TCK")


def peak_mb(processes: list[int]) -> float:
    status = "".join(Path(f"/proc/{pid}/status").read_text() for pid in processes)
    return sum(map(int, re.findall(r"VmHWM:\s+(\d+)", status))) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument(
        "--over", nargs="+", choices=["rtsp", "whep", "whip"], default=["rtsp", "whep", "whip"]
    )
    parser.add_argument("--streams", type=int, default=1, help="for RTSP and WHEP")
    parser.add_argument("--loops", type=int, default=1, help="minutes to run, for RTSP and WHEP")
    parser.add_argument("--checked", action="store_true")
    parser.add_argument("--topics", action="store_true", help="also block every built-in topic")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the footage and the logs")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        kept = (arguments.keep or Path(scratch)).absolute()
        kept.mkdir(parents=True, exist_ok=True)
        for over in arguments.over:
            # The browser must also decode and encode, on the same cores.
            height = 360 if over == "whip" else 720
            if arguments.checked:
                video = write_checked_footage(kept / f"{height}p-checked.mp4", height)
            else:
                video = write_footage(arguments.corpus, kept / f"{height}p.mp4", height)
            folder = Path(mkdtemp(prefix=over, dir=kept))
            measure(
                over, video, folder, arguments.streams, arguments.loops, arguments.checked, arguments.topics
            )


if __name__ == "__main__":
    main()
