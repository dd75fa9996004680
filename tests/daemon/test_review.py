"""A wrong block from start to end, a ban, and a school's proxy, in the real daemon."""

import json
import re
import socket
import subprocess
import sys
import time
from contextlib import suppress

from playwright.sync_api import expect

from filterd.inference import hub
from tests.support.daemon import Filterd, icap_request
from tests.support.footage import with_faces, write_video
from tests.support.pages import PHONE, browser_page, fits
from tests.support.publisher import Publisher
from tests.support.servers import free_port, wait_for
from tests.support.webhook import Webhook

JPEG = b"\xff\xd8\xff\xe0\x00\x10JFIF"


def files_since(moment, *folders):
    """Without the large models, which other tests may be fetching."""
    found = {}
    for path in (path for folder in folders for path in folder.rglob("*")):
        with suppress(FileNotFoundError, IsADirectoryError):
            if path.stat().st_mtime > moment and path.stat().st_size < 1e7:
                found[path.name] = path.read_bytes()
    return found


def admin(daemon, path, method="GET", **body):
    status, text = daemon.get(
        f"/v1/{path}{'&' if '?' in path else '?'}token=admin",
        method,
        json.dumps(body).encode() if body else None,
    )
    assert status < 300, text
    return json.loads(text or "{}")


def test_a_wrong_block_is_seen_pardoned_and_its_frames_reach_no_disk(tmp_path):
    def scan():
        command = [sys.executable, "-m", "filterd", "scan", again, "-c", daemon.config, "--policy", "faces"]
        return subprocess.run(command, capture_output=True).returncode

    def play_once(name):
        daemon.edit(streams={name: {"url": str(again), "policy": "faces"}})
        daemon.reload()
        wait_for(lambda: f"{name}: ended" in daemon.output, explain=lambda: daemon.output)
        return f"{name}: block (FACE" in daemon.output

    video = write_video(tmp_path / "tv.mp4", with_faces(4, [(1, 2)], fps=10), fps=10)
    again = write_video(tmp_path / "again.mp4", with_faces(2, [(0.5, 1.5)], 10, 480, 270), fps=10)
    began, streams = time.time(), {"tv": {"url": str(video), "latch_after": 1}}
    with Webhook() as hook:
        daemon = Filterd(
            tmp_path, streams, review={"minutes": 30}, notify=[f"json://127.0.0.1:{hook.port}/s3cret"]
        )
        with daemon, browser_page(viewport=PHONE) as page:
            wait_for(
                lambda: "tv: ended" in daemon.output and "must unlock it" in hook.text,
                explain=lambda: daemon.output,
            )
            fetched = []
            page.on("response", lambda reply: "/frames/" in reply.url and fetched.append(reply))
            page.route("**/live/**", lambda route: route.abort())
            page.goto(f"{daemon.url}/#token=admin")
            page.get_by_role("link", name="Review").click()
            expect(page.locator(".frames img").first).to_have_js_property("naturalWidth", 480)
            expect(page.get_by_role("article")).to_contain_text(re.compile("A face was seen.*How sure"))
            assert not any("sharp" in reply.url for reply in fetched)
            with page.expect_response(re.compile("sharp")) as sharp:
                page.get_by_role("button", name="Show without the blur").click()
            frame = sharp.value.body()
            assert (sharp.value.headers["cache-control"], fits(page)) == ("no-store", True)
            assert daemon.get(sharp.value.url.removeprefix(daemon.url).replace("=admin", "=view"))[0] == 401
            page.get_by_role("button", name="It was wrong").click()
            expect(page.locator("main")).to_contain_text(
                re.compile("No block waits.*The same footage passes")
            )
            assert not admin(daemon, "streams/tv/override")["latched"]
            assert not play_once("second")
            daemon.kill()
            daemon.start()
            assert (play_once("third"), scan()) == (False, 0)
            page.reload()
            page.get_by_role("button", name="Withdraw").click()
            expect(page.get_by_role("button", name="Withdraw")).to_be_hidden()
            assert play_once("fourth")
            daemon.popen.terminate()
            assert daemon.popen.wait(60) == 0
    assert re.search("(?s)tv: blocked. A face was seen.*after a failure.*has been stopped", hook.text)
    assert not re.search("s3cret|Traceback", daemon.output)
    written = files_since(began, tmp_path / "state", hub.cache_dir())
    assert "archive.sqlite" in written
    assert frame.startswith(JPEG)
    assert [name for name, data in written.items() if JPEG in data] == []


def test_a_ban_disconnects_a_publisher_and_keeps_them_out_while_they_are_away(tmp_path):
    with Filterd(tmp_path, {"show": {"url": "whip:"}}) as daemon, browser_page(viewport=PHONE) as page:
        whip, card = f"{daemon.url}/whip/show?token=publish", page.get_by_role("article", name="show")
        page.route("**/live/**", lambda route: route.abort())
        page.goto(f"{daemon.url}/#token=admin")
        with Publisher() as publisher:
            publisher.publish(whip)
            expect(card).to_contain_text("Live")
            card.get_by_role("button", name="Ban", exact=True).click()
            expect(card).to_contain_text(re.compile("Banned.*Not in use"))
        assert daemon.get(whip.removeprefix(daemon.url), "POST", b"", "application/sdp")[0] == 403
        admin(daemon, "streams/away/ban", "PUT")
        page.get_by_role("row", name="away").get_by_role("button", name="Lift the ban").click()
        expect(page.get_by_role("row", name="away")).to_be_hidden()
        assert fits(page)


def test_a_school_monitors_then_filters_and_lets_a_host_through_for_a_while(tmp_path):
    def passes():
        with socket.create_connection(("127.0.0.1", port), 60) as connection:
            connection.sendall(
                icap_request("t", video).replace(b"\r\n", b"\r\nX-Client-IP: 10.0.0.7\r\nAllow: 204\r\n", 1)
            )
            return connection.recv(4096).split()[1] == b"204"

    video, port = (
        write_video(tmp_path / "face.mp4", with_faces(1, [(0, 1)], fps=5), fps=5).read_bytes(),
        free_port(),
    )
    proxy = {"listen": f"127.0.0.1:{port}", "token": "t", "policy": "faces"}
    with (
        Filterd(tmp_path, {}, proxy=proxy | {"mode": "monitor"}) as daemon,
        browser_page(viewport=PHONE) as page,
    ):
        assert passes()
        daemon.edit(proxy=proxy)
        daemon.reload()
        assert not passes()
        page.goto(f"{daemon.url}/#token=admin")
        page.get_by_role("link", name="History").click()
        expect(page.get_by_role("row", name="A face was seen").last).to_contain_text("only reported")
        page.get_by_role("row", name="10.0.0.7 site 2").get_by_role("button", name="Allow…").click()
        page.get_by_role("dialog").get_by_role("button", name="Allow").click()
        expect(page.get_by_role("button", name="End")).to_be_visible()
        assert (passes(), fits(page)) == (True, True)
        admin(daemon, "proxy/hosts/SITE", "PUT", duration_s=0.01)
        wait_for(lambda: not passes())
        assert [span["kind"] for span in admin(daemon, "history?host=site")["spans"]].count("override") == 1
