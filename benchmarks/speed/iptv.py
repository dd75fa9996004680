"""How long a large playlist takes to load, and a new viewer to see a picture.

python -m benchmarks.speed.iptv
"""

import os
import resource
import tempfile
import time
from pathlib import Path

import av

from filterd.analysis.score_sum import REACH_S
from filterd.config import PlaylistSettings
from filterd.iptv.lineup import Lineup
from tests.support.examples import filterd_from
from tests.support.numbered import SLATE, Clip, number_in
from tests.support.provider import LOGIN, IptvProvider, xtream_playlist
from tests.support.servers import wait_for

SERVER = "http://provider.example:8080"
GOP_S, VIEWERS = 2, 5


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


def first_pictures(url: str) -> tuple[float, float]:
    """The seconds until the slate is decoded, and until the programme is."""
    began_s, slate_s = time.monotonic(), None
    with av.open(url, options={"probesize": "32", "analyzeduration": "1"}, timeout=30) as container:
        for frame in container.decode(video=0):
            slate_s = slate_s or time.monotonic() - began_s
            if number_in(frame.to_ndarray(format="gray")) is not SLATE:
                return slate_s, time.monotonic() - began_s
    raise RuntimeError("the programme never came")


def tuning(folder: Path) -> None:
    """The provider sends in real time and is joined just after a key frame, which is the worst case."""
    video = Clip(300, gop=30 * GOP_S, size=(640, 360), audio=("aac",)).write(folder / "channel.ts")
    with IptvProvider([video] * VIEWERS, channels=20_000, joins_at_s=0.05) as provider:
        os.environ["IPTV_URL"] = provider.playlist_url
        with filterd_from(folder, "iptv/filterd.yaml") as daemon:
            wait_for(lambda: "20000 channel" in daemon.output)
            time.sleep(10)  # the worker loads its models
            print(f"delay {REACH_S} s + GOP {GOP_S} s + 1 s = {REACH_S + GOP_S + 1} s")
            for channel in range(VIEWERS):
                slate_s, programme_s = first_pictures(
                    f"{daemon.url}/live/tv.uk-channel-{channel}.ts?token=view"
                )
                print(f"channel {channel}: slate after {slate_s:.2f} s, programme after {programme_s:.2f} s")
            print(f"most connections at once: {provider.most_at_once}")


if __name__ == "__main__":
    loading()
    with tempfile.TemporaryDirectory() as scratch:
        tuning(Path(scratch))
