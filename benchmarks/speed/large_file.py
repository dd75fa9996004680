"""A clean MP4 of 1 GB through real Squid and mitmproxy: python -m benchmarks.speed.large_file CORPUS

Times the first picture, the whole file and a seek, and follows the memory of filterd and of the proxy.
"""

import re
import sys
import tempfile
import time
from hashlib import file_digest, sha256
from pathlib import Path

import filterd  # noqa: F401
from tests.support.numbered import ffmpeg
from tests.support.school import Mitmproxy, Site, Squid, school_filterd
from tests.support.servers import wait_for

PAGE = """<!doctype html><video id="video" autoplay src="/film.mp4?browser"></video><script type="module">
const played = until => new Promise(done => video.ontimeupdate = () => video.currentTime > until && done());
video.onerror = () => console.log("film ends with", video.error.message);
for (const position of [0, 400, 100, 395]) {
  const began = performance.now();
  if (position) video.currentTime = position;
  await played(position + 0.01);
  console.log("film plays from", position, "s after", Math.round(performance.now() - began), "ms");
  await played(position + 8);
}
console.log("film ends well");
</script>"""


def write_film(corpus: Path, path: Path) -> None:
    """720p at 10 Mbit/s. Half a minute is encoded, and repeated."""
    coding = ["-t", 30, "-preset", "veryfast", "-b:v", "10M", "-g", 50, "-map", "0:v", "-map", "1:a"]
    sources = ["-stream_loop", -1, "-i", corpus / "hd/football_1.mp4", "-f", "lavfi", "-i", "sine"]
    ffmpeg(*sources, *coding, part := path.with_name("part.mp4"))
    ffmpeg(
        "-stream_loop", 10**9 // part.stat().st_size, "-i", part, "-c", "copy", "-movflags", "faststart", path
    )


def peak_mb(*pids: int) -> list[int]:
    lines = (line for pid in pids for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return [int(line.split()[1]) // 1000 for line in lines if line.startswith("VmHWM")]


def measure(name, front, daemon, site, film) -> bool:
    def first_picture_s(*options) -> float:
        began_s = time.perf_counter()
        complaints = front.play(site.url(film), site.folder / "seen.mkv", *options, "-t", "0.1")
        assert not complaints, complaints
        return time.perf_counter() - began_s

    start_s, seek_s = first_picture_s(), first_picture_s("-ss", "600")
    print(f"{name}: FFmpeg starts in {start_s:.1f} s, or at 600 s in {seek_s:.1f} s")
    browser(front, site)
    began_s, digest = time.perf_counter(), sha256()
    with front.open(site.url(film)) as reply, film.open("rb") as original:
        while piece := reply.read(1 << 20):
            digest.update(piece)
        same = digest.digest() == file_digest(original, sha256).digest()
    size_mb, took_s = film.stat().st_size / 1e6, time.perf_counter() - began_s
    print(f"{name}: {size_mb:.0f} MB in {took_s:.0f} s, the same: {same}")
    peaks = peak_mb(front.popen.pid, daemon.popen.pid, *daemon.children)
    print(f"{name}: peak MB of the proxy, the daemon and its children: {peaks}")
    return same


def browser(front, site) -> None:
    page = site.answer("page", {"Content-Type": "text/html"}, PAGE.encode())
    with front.browser(Path(tempfile.mkdtemp(dir=site.folder)), page) as viewer:
        wait_for(lambda: "film ends" in viewer.output, 200, lambda: viewer.output[-2000:])
    for line in re.findall(r'"(film [^"]*)"', viewer.output):
        print(f"  Chromium: {line}")


def main(corpus: Path) -> None:
    results = []
    with tempfile.TemporaryDirectory() as scratch, Site(folder := Path(scratch)) as site:
        write_film(corpus, film := folder / "film.mp4")
        for name in ("squid", "mitmproxy"):
            with school_filterd(folder, policy="default") as daemon:
                port = daemon.icap_port
                with Squid(site, port) if name == "squid" else Mitmproxy(site, port, folder) as front:
                    results.append(measure(name, front, daemon, site, film))
    sys.exit(not all(results))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
