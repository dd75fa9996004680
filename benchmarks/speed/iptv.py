"""How long a large playlist takes to load, and a new viewer to see a picture.

python -m benchmarks.speed.iptv CORPUS
"""

import re
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

import av
import numpy as np

from benchmarks.footage import Footage
from filterd.config import PlaylistSettings
from filterd.iptv.lineup import Lineup
from tests.support.daemon import Filterd
from tests.support.numbered import ffmpeg
from tests.support.provider import LOGIN, IptvProvider, xtream_playlist
from tests.support.servers import Process, free_port, wait_for

SERVER = "http://provider.example:8080"
GOP_S, BACKLOG_S, CHANNELS = 2, 6, 6


def loading() -> None:
    settings = PlaylistSettings(url=f"{SERVER}/get.php?{LOGIN}")
    for channels in (2_000, 20_000, 100_000):
        content = xtream_playlist(SERVER, channels)
        began_s = time.process_time()
        lineup = Lineup("tv", settings, content)
        loaded_s = time.process_time()
        lineup.m3u("http://filterd.lan:9580/live", "?token=view")
        print(
            f"{len(lineup.channels)} channels, {len(content) / 1e6:.1f} MB: "
            f"CPU {loaded_s - began_s:.2f} s to load, {time.process_time() - loaded_s:.2f} s to write; "
            f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MiB"
        )


def first_pictures(url: str) -> tuple[float, float, float]:
    """The seconds until the slate is decoded, and until the programme is, and the length of that slate."""
    began_s, slate, slate_s = time.monotonic(), None, 0.0
    with av.open(url, options={"probesize": "32", "analyzeduration": "1"}, timeout=30) as container:
        for frame in container.decode(video=0):
            if slate is None:
                slate, slate_s = frame, time.monotonic() - began_s
            if np.ptp(frame.to_ndarray(format="gray")[:32]) > 8:  # the top of a slate is plain
                return slate_s, time.monotonic() - began_s, frame.time - slate.time
    raise RuntimeError("the programme never came")


def tuning(name: str, provider: IptvProvider, folder: Path) -> None:
    playlists = {"tv": {"url": provider.playlist_url, "max_active": 1}}
    folder.mkdir()
    with provider, Filterd(folder, {}, playlists=playlists, detector={}, models={}) as daemon:
        wait_for(lambda: "channel(s)" in daemon.output and "SigLIP is ready" in daemon.output)
        time.sleep(3)  # the worker loads its models
        times_s = [
            first_pictures(f"{daemon.url}/live/tv.uk-channel-{n}.ts?token=view") for n in range(CHANNELS)
        ]
    figures = (
        f"{statistics.median(each):.2f} s, at most {max(each):.2f} s" for each in zip(*times_s, strict=True)
    )
    print(name, "slate after {}; programme after {}; slate to play {}".format(*figures), flush=True)


def main(corpus: Path, folder: Path) -> None:
    """MPEG-TS is joined just after a key frame, which is the worst case."""
    film = Footage("broadcast", seconds=60).path(corpus)
    tone = ["-f", "lavfi", "-i", "sine=r=48000", "-shortest", "-c:v", "copy", "-c:a", "aac"]
    ffmpeg("-i", film, *tone, video := folder / "channel.ts")
    for name, backlog_s in (("MPEG-TS in real time:", 0), ("MPEG-TS with a backlog:", BACKLOG_S)):
        provider = IptvProvider([video] * CHANNELS, CHANNELS, 0.05, backlog_s)
        tuning(name, provider, folder / str(backlog_s))
    port, provider = free_port(), IptvProvider(channels=CHANNELS)
    provider.playlist = re.sub(
        rb"http\S*/live/\S*/(\d+)\.ts", rb"http://127.0.0.1:%d/live.m3u8?\1" % port, provider.playlist
    )
    segmenter = ["ffmpeg", "-re", "-stream_loop", -1, "-i", video, "-c", "copy", "-hls_time", GOP_S]
    server = [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", folder, port]
    with (
        Process([*segmenter, folder / "live.m3u8"], folder / "ffmpeg.log"),
        Process(server, folder / "http.log", port),
    ):
        wait_for((folder / "live3.ts").exists)
        tuning("HLS:", provider, folder / "hls")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
    loading()
