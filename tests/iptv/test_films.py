"""A playlist's films and logos, through the daemon."""

import io
import json
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from tests.support.daemon import Filterd
from tests.support.numbered import Clip, ffmpeg, numbers, watch
from tests.support.photos import photo
from tests.support.school import Site
from tests.support.servers import wait_for

FILM = Clip(80, (range(40, 42),), gop=10, fps=10, audio=("aac",))
SVG = b'<svg xmlns="http://www.w3.org/2000/svg">%b</svg>'
LOGOS = {
    "clean": photo("PNG", False),
    "face": photo("WEBP", True),
    "drawing": SVG % b"<rect/>",
    "wrapped": SVG % b'<image href="data:image/png;base64,"/>',
    "damaged": photo("PNG", True)[:9000],
}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Site(folder := tmp_path_factory.mktemp("provider")) as site:
        url, lines = site.url(FILM.write(folder / "film.mkv")), ["#EXTM3U"]
        for name, logo in LOGOS.items():
            site.answer(name, {"Content-Type": "image/png"}, logo)
            lines += [f'#EXTINF:-1 tvg-logo="{site.url(name)}?login=1",{name}', url]
        (folder / "tv.m3u").write_text("\n".join(lines))
        playlist = {"url": str(folder / "tv.m3u"), "policy": "faces", "max_active": 4}
        with Filterd(folder, {}, playlists={"tv": playlist}) as daemon:
            yield daemon
            assert "Traceback" not in daemon.output


def fetch(daemon, path):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"{daemon.url}/live/{path}?token=view", timeout=60) as reply:
        return reply.read()


def test_logos_are_judged(daemon):
    served = {name: fetch(daemon, f"tv.{name}/logo") for name in LOGOS}
    assert [name for name in LOGOS if served[name] == LOGOS[name]] == ["clean", "drawing"]
    for name in ("face", "wrapped", "damaged"):
        assert len(Image.open(io.BytesIO(served[name])).getcolors()) == 1


@pytest.mark.parametrize("path", ["tv.clean.ts", "tv.face/index.m3u8"])
def test_each_viewer_gets_a_film_from_its_start_and_it_ends(daemon, path, tmp_path):
    def view(number):
        time.sleep(5 * number)
        ffmpeg("-i", f"{daemon.url}/live/{path}?token=view", "-c", "copy", out := tmp_path / f"{number}.ts")
        return set(numbers(watch(out)))

    with ThreadPoolExecutor() as viewers:
        for shown in viewers.map(view, range(2)):
            assert {*range(30), *range(60, 80)} <= shown
            assert not shown & FILM.inserted
    wait_for(
        lambda: daemon.get(f"/v1/streams/tv.{path[3:-3].partition('/')[0]}.v2/verdict?token=view")[0] == 404
    )


def test_a_block_on_a_film_holds_for_each_showing(daemon):
    with ThreadPoolExecutor() as viewers:
        first = viewers.submit(fetch, daemon, "tv.drawing.ts")
        daemon.wait_for_verdict("tv.drawing", "allow")
        block = json.dumps({"verdict": "block"}).encode()
        assert daemon.get("/v1/streams/tv.drawing/override?token=admin", "POST", block)[0] < 300
        assert numbers(watch(io.BytesIO(fetch(daemon, "tv.drawing.ts")))) == []
        first.result()
    assert "tv.drawing.v2" in daemon.output
