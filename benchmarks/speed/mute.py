"""What muting costs, and what a viewer of the live daemon hears.

python -m benchmarks.speed.mute CORPUS [STREAMS]

The streams are 720p films with the talks of `accuracy.mute`, each under a policy with its own list, and each
with a viewer. All else is as by default.
"""

import io
import os
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.signal import correlate

from benchmarks.accuracy.mute import Talk, models, score, show, talks
from benchmarks.footage import Footage
from filterd.analysis.speech import DELAY_S
from filterd.engine import Engine, EngineSettings
from filterd.inference.whisper import RATE, Sound
from filterd.ingest.address import Address
from filterd.ingest.source import Source, read_pictures
from tests.support.daemon import Filterd
from tests.support.numbered import ffmpeg
from tests.support.servers import wait_for
from tests.support.speech import pause, read_sound, write_sound, write_talk

FILM_S, LOOPS = 40, 4


def cost_ms(sound: Sound, listed: tuple[str, ...], folder: Path) -> float:
    """Processor time for a second of sound, beyond that under a policy that does not mute."""
    settings = EngineSettings.model_validate({"policies": {"p": {"mute": listed}}})
    path, used_s = write_talk(folder / "cost.mkv", sound, options=["-ar", 48000, "-ac", 2], fps=1), {}
    for policy in ("p", "default", "p"):  # the first loads the model
        analyzer, began_s = Engine(settings, models()).analyzer(policy, genres=False), time.process_time()
        with Source(Address.of(path)) as source:
            for chunk in source.chunks():
                analyzer.feed_chunk(chunk, datetime.now(UTC))
        analyzer.finish()
        used_s[policy] = time.process_time() - began_s
    return 1000 * (used_s["p"] - used_s["default"]) * RATE / len(sound)


def watch(url: str) -> bytes:
    watched, end_s = io.BytesIO(), time.monotonic() + LOOPS * FILM_S + 2 * DELAY_S
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
        while time.monotonic() < end_s:
            watched.write(reply.read1())
    return watched.getvalue()


def showings(watched: Sound, talk: Talk) -> list[int]:
    """The samples at which the talk begins in a viewer's sound, where all of it was received."""
    fit = correlate(watched, talk.sound, "valid") / np.square(talk.sound).sum()
    starts = []
    while fit.max() > 0.3:
        starts.append(start := int(fit.argmax()))
        fit[max(start - FILM_S * RATE // 2, 0) : start + FILM_S * RATE // 2] = 0
    return starts


def skews_s(video: Path, watched: Path, starts: list[int]) -> list[float]:
    """How much later than the talk's start the picture came that goes with it, by the picture 5 s on."""
    wanted = next(each for each in read_pictures(video) if each.position_s > 4.99).thumb()
    shown_s = [each.position_s for each in read_pictures(watched) if np.array_equal(each.thumb(), wanted)]
    return [min((at_s - 5 - start / RATE for at_s in shown_s), key=abs, default=np.inf) for start in starts]


def live(corpus: Path, chosen: list[Talk], folder: Path) -> None:
    video, streams, policies = Footage("mixed", seconds=FILM_S).path(corpus), {}, {}
    for number, talk in enumerate(chosen):
        sound = write_sound(folder / "talk.wav", np.append(talk.sound, pause(FILM_S))[: FILM_S * RATE])
        ffmpeg(
            "-i", video, "-i", sound, "-c:v", "copy", "-ar", 48000, "-ac", 2, film := folder / f"{number}.mp4"
        )
        streams[f"s{number}"] = {"url": str(film), "loop": True, "policy": f"p{number}"}
        policies[f"p{number}"] = {"mute": list(talk.listed)}
    daemon = Filterd(folder, {}, policies=policies, workers=os.process_cpu_count(), detector={}, models={})
    with daemon, ThreadPoolExecutor(len(chosen)) as viewers:
        wait_for(lambda: "SigLIP is ready" in daemon.output, 300)
        daemon.edit(streams=streams)
        daemon.reload()
        wait_for(lambda: daemon.output.count("allow (clean)") >= len(streams))
        known = len(daemon.output)
        watched = list(viewers.map(watch, (f"{daemon.url}/live/{name}.ts?token=view" for name in streams)))
        log, dropped = daemon.output[known:], daemon.metric("filterd_dropped_frames_total")
    print(f"{len(streams)} streams: {log.count('(unjudged)')} unjudged span(s), {dropped:.0f} frames dropped")
    print(f"blocks for content: {log.count('block (explicit)')}")
    counts, skews = Counter[str](), []
    for talk, data in zip(chosen, watched, strict=True):
        (path := folder / "watched.ts").write_bytes(data)
        starts = showings(sound := read_sound(path), talk)
        skews += skews_s(video, path, starts)
        for start in starts:
            counts += score([word for word in talk.words if word[2] < FILM_S], talk.listed, sound[start:])
    show("live", counts)
    print(f"{len(skews)} showings; the picture is {min(skews):+.3f} to {max(skews):+.3f} s behind the sound")


def main(corpus: Path, count: int = 4) -> None:
    chosen = list(islice(talks(corpus), count))
    with tempfile.TemporaryDirectory() as folder:
        speech = np.concatenate([talk.sound for talk in chosen[:3]])
        for name, sound in (("speech", speech), ("silence", pause(120))):
            print(f"a second of {name}: {cost_ms(sound, chosen[0].listed, Path(folder)):.1f} ms", flush=True)
        live(corpus, chosen, Path(folder))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
