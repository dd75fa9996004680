"""Video through real Squid and mitmproxy, set up as in examples/school.

python -m benchmarks.speed.proxy CORPUS

Times 6 s segments of 720p H.264 and a page of photos, and counts the frames that FFmpeg and Chromium are
shown over HTTPS.
"""

import random
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import filterd  # noqa: F401
from tests.support.footage import face, write_video
from tests.support.numbered import SLATE, Clip, ffmpeg, numbers, watch
from tests.support.school import PACKAGINGS, Mitmproxy, Site, Squid, package, school_filterd
from tests.support.servers import wait_for
from tests.support.viewers import HLS_JS, HLS_PAGE, shown_in

FILM = Clip(240, (range(80, 100),), gop=60, audio=("aac",), size=(640, 360))
ALLOWED = {*range(60), *range(120, 240)}


def timed(pids, fetch, calls) -> str:
    """The median time that a call takes, and the processor time that these processes spend on it."""

    def cpu_ms() -> float:
        threads = (path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
        return sum(int(path.read_text().split()[0]) for path in threads) / 1e6

    costs = []
    for call in calls:
        used_ms, began_s = cpu_ms(), time.perf_counter()
        fetch(call)
        costs.append((1000 * (time.perf_counter() - began_s), cpu_ms() - used_ms))
    wall_ms, used_ms = map(median, zip(*costs, strict=True))
    return f"{wall_ms:.1f} ms ({used_ms:.1f} of CPU)"


def encode_segments(corpus: Path, site: Site) -> list[Path]:
    """One of each film, and the last film again with a face in it for a second."""
    films = sorted((corpus / "hd").glob("*.mp4"))
    coding = ["-t", 6, "-c:v", "libx264", "-preset", "veryfast", "-b:v", "2.5M", "-g", 60, "-c:a", "aac"]
    segments = [site.folder / f"{name}.ts" for name in (*(film.stem for film in films), "face")]
    for film, segment in zip(films, segments, strict=False):
        ffmpeg("-stream_loop", -1, "-i", film, "-vf", "scale=1280:720,fps=30", *coding, segment)
    portrait = write_video(site.folder / "face.mp4", [face(1280, 720)])
    overlay = "overlay=enable='between(t,2,3)'"
    ffmpeg("-i", segments[-2], "-i", portrait, "-filter_complex", overlay, *coding, segments[-1])
    return segments


def speed(name, front, daemon, site, segments):
    measure = partial(timed, [front.popen.pid, daemon.popen.pid, *daemon.children], front.get)
    for source in segments:
        # A null packet that holds its name makes each copy new to the cache.
        copies = [site.folder / f"{name}{copy}-{source.name}" for copy in range(3)]
        for copy in copies:
            copy.write_bytes(source.read_bytes() + (b"G\x1f\xff\x10" + copy.name.encode()).ljust(188))
        urls = list(map(site.url, copies))
        first, cached = measure(urls), measure(urls[:1] * 21)
        result = "passed" if front.get(urls[0]) == (200, copies[0].read_bytes()) else "slate"
        size = f"{source.stat().st_size / 1e6:.1f} MB"
        print(f"{name}: {source.stem}, {size}, {result}: first {first}, cached {cached}")
    for size in (20_000, 20_000_000):
        url = site.answer(f"other{size}", {}, random.Random(size).randbytes(size))
        print(f"{name}: {size / 1e6:g} MB, not video: {measure([url] * 9)}")


def page_of_photos(name, front, site, photos):
    """Over six connections, as a browser fetches them."""

    def load(get, urls):
        began_s = time.perf_counter()
        with ThreadPoolExecutor(6) as connections:
            bodies = list(connections.map(get, urls))
        return 1000 * (time.perf_counter() - began_s), bodies

    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    times_ms = []
    for turn in range(3):  # a comment makes each copy new to the cache
        comment = b"\xff\xfe\0\x12" + f"{name}{turn}".encode().ljust(16)
        copies = [photo[:2] + comment + photo[2:] for photo in photos]
        urls = [
            site.answer(f"photo{n}", {"Content-Type": "image/jpeg"}, copy) for n, copy in enumerate(copies)
        ]
        plain_ms, _ = load(lambda url: direct.open(url).read(), urls)
        first_ms, replies = load(front.get, urls)
        times_ms.append((plain_ms, first_ms - plain_ms, load(front.get, urls)[0] - plain_ms))
    plain_ms, first_ms, cached_ms = map(median, zip(*times_ms, strict=True))
    passed = sum(reply == (200, copy) for reply, copy in zip(replies, copies, strict=True))
    print(
        f"{name}: {len(photos)} photos, {sum(map(len, photos)) / 1e6:.1f} MB, {passed} passed: "
        f"{plain_ms:.0f} ms direct, and {first_ms:.0f} ms more at first, {cached_ms:.0f} ms more cached"
    )


def photos_from(corpus: Path, folder: Path) -> list[bytes]:
    """One frame of each of 50 everyday videos, 1280 pixels wide."""
    for number, film in enumerate(sorted((corpus / "everyday").rglob("*.mp4"))[:50]):
        ffmpeg(
            "-ss", 1, "-i", film, "-frames:v", 1, "-vf", "scale=1280:-2", "-q:v", 3, folder / f"{number}.jpg"
        )
    return [path.read_bytes() for path in sorted(folder.glob("*.jpg"))]


def leaks(name, front, site, playlists) -> bool:
    sound = True
    for packaging, playlist in playlists.items():
        recording = site.folder / "seen.mkv"
        front.play(site.url(playlist, secure=True), recording)
        seen = watch(recording)
        shown = set(numbers(seen))
        print(
            f"{name}, FFmpeg, {packaging}: {len(shown & FILM.inserted)} of {len(FILM.inserted)} inserted, "
            f"{len(shown & ALLOWED)} of {len(ALLOWED)} clean, {len(seen)} of {FILM.frames} frames in all"
        )
        sound &= shown == ALLOWED
    return sound


def browser(squid, site, playlist) -> bool:
    (site.folder / "hls.js").write_bytes(HLS_JS.read_bytes())
    page = site.answer("page", {"Content-Type": "text/html"}, HLS_PAGE.encode())
    with squid.browser(playlist.parent, f"{page}?{site.url(playlist)}") as viewer:
        wait_for(lambda: "hls ends" in viewer.output, explain=lambda: viewer.output[-2000:])
    shown = shown_in(viewer, "hls")
    print(
        f"squid, hls.js, {playlist.parent.name}: {len(set(shown) & FILM.inserted)} inserted frames, "
        f"{shown.count(SLATE)} of slate, {len(set(shown) & ALLOWED)} allowed, the last being {shown[-1:]}"
    )
    return set(shown) <= {*ALLOWED, SLATE} and "hls ends with" not in viewer.output


def main(corpus: Path) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        Site(folder := Path(scratch)) as site,
        school_filterd(folder, workers=2) as daemon,
        Squid(site, daemon.icap_port) as squid,
        Mitmproxy(site, daemon.icap_port, folder) as mitmproxy,
    ):
        fronts = {"squid": squid, "mitmproxy": mitmproxy}
        film, segments = FILM.write(folder / "film.mp4"), encode_segments(corpus, site)
        photos = photos_from(corpus, folder)
        playlists = {packaging: package(film, folder / packaging, packaging, 2) for packaging in PACKAGINGS}
        results = [leaks(name, front, site, playlists) for name, front in fronts.items()]
        results += [browser(squid, site, playlists[packaging]) for packaging in ("aes", "fmp4")]
        for name, front in fronts.items():
            speed(name, front, daemon, site, segments)
            page_of_photos(name, front, site, photos)
        daemon.kill()
        for name, front in fronts.items():
            status, _ = front.get(site.url("ts/index0.ts"))
            print(f"{name}: with the daemon stopped, a segment that passed before gets {status}")
            results.append(status >= 500)
    sys.exit(not all(results))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
