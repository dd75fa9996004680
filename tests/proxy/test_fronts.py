"""The daemon behind real Squid and real mitmproxy, with FFmpeg as the player."""

import gzip
import json
import random
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import brotli
import pytest

from tests.support.daemon import Subscriber
from tests.support.numbered import SLATE, Clip, ffmpeg, listen, numbers, watch
from tests.support.school import (
    LIBRARY,
    PACKAGINGS,
    SHOWN,
    STAFF,
    TOKEN,
    Mitmproxy,
    Squid,
    package,
    received,
)
from tests.support.servers import free_port, wait_for

NOISE = random.Random(1).randbytes(3_000_000)


@pytest.mark.parametrize(
    ("name", "packaging"),
    [*(("squid", each) for each in PACKAGINGS), ("mitmproxy", "aes"), ("mitmproxy", "dash")],
)
def test_a_player_gets_every_segment_but_the_one_with_the_face(request, site, name, packaging, tmp_path):
    playlist = package(site.folder / "face.mp4", site.folder / name / packaging, packaging, 2)
    url = site.url(playlist, secure=packaging in ("aes", "fmp4", "dash"))
    recording = tmp_path / "seen.mkv"
    for _ in range(1 + (packaging == "dash")):  # FFmpeg asks for sound before the block above it is known
        assert request.getfixturevalue(name).play(url, recording) == ""
    seen = watch(recording)
    assert [picture.number for picture in seen] == SHOWN
    assert [picture.time_s - seen[0].time_s for picture in seen] == pytest.approx(
        [n / 5 for n in range(40)], abs=0.002
    )
    original = {picture.number: picture.digest for picture in watch(site.folder / "face.mp4")}
    assert all(picture.digest == original[picture.number] for picture in seen if picture.number is not SLATE)
    sound = [(time_s - seen[0].time_s, loud) for time_s, loud in listen(recording)]
    assert {loud for time_s, loud in sound if 2.3 < time_s < 3.4} == {False}
    assert {loud for time_s, loud in sound if 4.3 < time_s < 7.5} == {True}


@pytest.mark.parametrize("packaging", ["aes", "fmp4", "ts-ranges"])
def test_segments_larger_than_squids_buffer_get_through(site, squid, packaging, tmp_path):
    padded = tmp_path / "padded.mp4"
    coding = [
        "-g",
        10,
        "-sc_threshold",
        0,
        "-b:v",
        "2M",
        "-maxrate",
        "2M",
        "-bufsize",
        "1M",
        "-nal-hrd",
        "cbr",
    ]
    ffmpeg(
        "-i",
        site.folder / "face.mp4",
        "-an",
        "-bsf:v",
        "filter_units=remove_types=6",
        "-preset",
        "ultrafast",
        *coding,
        padded,
    )
    assert padded.stat().st_size > 1_000_000
    playlist = package(padded, site.folder / "large-segments" / packaging, packaging, 2)
    assert squid.play(site.url(playlist), tmp_path / "seen.mkv") == ""
    assert [picture.number for picture in watch(tmp_path / "seen.mkv")] == SHOWN


def test_a_class_on_one_channel_costs_one_analysis(site, daemon, squid):
    segment = Clip(10, fps=10, first=500).write(site.folder / "lesson.ts")
    before = daemon.metric("filterd_proxy_analyses_total")
    with ThreadPoolExecutor(30) as pupils:
        got = set(
            pupils.map(lambda n: squid.get(f"{site.url(segment)}?{n}", source=f"127.0.1.{n}"), range(1, 31))
        )
    assert got == {(200, segment.read_bytes())}
    assert daemon.metric("filterd_proxy_analyses_total") == before + 1


def test_a_redirected_segment_is_read_with_its_playlists_key(site, squid, tmp_path):
    playlist = package(site.folder / "face.mp4", site.folder / "moved", "aes", 2)
    (site.folder / "moved/index9.ts").rename(site.folder / "elsewhere")
    site.answer("moved/index9.ts", {"Location": "/elsewhere"}, b"", status=302)
    assert squid.play(site.url(playlist), tmp_path / "seen.mkv") == ""
    assert [picture.number for picture in watch(tmp_path / "seen.mkv")] == SHOWN


def test_policy_follows_group_and_subnet_and_events_hold_no_query(site, daemon, squid, mitmproxy):
    segment = site.folder / "tv/index1.ts"
    url = f"{site.url(segment)}?password=hunter2"
    with Subscriber(daemon.mqtt_port) as subscriber:
        assert squid.get(url, source=STAFF) == (200, segment.read_bytes())
        assert mitmproxy.get(url, source=LIBRARY) == (200, segment.read_bytes())
        assert squid.get(url, source="127.0.0.9")[1] != segment.read_bytes()
        events = wait_for(
            lambda: [e for e in subscriber.events("filterd/proxy/events") if e["client"] == "127.0.0.9"]
        )
    assert [(e["type"], e["verdict"], e["policy"], e["host"]) for e in events] == [
        ("media", "block", "faces", "127.0.0.1")
    ]
    assert "hunter2" not in json.dumps(subscriber.texts("filterd/proxy/events")) + daemon.output


def test_squid_names_the_user_who_logged_in(site, daemon):
    login = "auth_param basic program /usr/lib/squid/basic_fake_auth\n"
    login += "acl known proxy_auth REQUIRED\nhttp_access deny !known"
    with Squid(site, daemon.icap_port, login) as squid, Subscriber(daemon.mqtt_port) as subscriber:
        squid.get(site.url("tv/index0.ts"), {"Proxy-Authorization": "Basic YWRhOng="})
        wait_for(lambda: any(event["user"] == "ada" for event in subscriber.events("filterd/proxy/events")))


def test_what_is_not_video_passes_untouched(site, daemon, front):
    before = daemon.metric("filterd_proxy_videos_total")
    script = b"export const answer: number = 42;\n" * 200
    for path, headers, body in [
        ("empty", {}, b""),
        ("page", {"Content-Type": "text/html"}, b"<p>Hello"),
        ("archive", {}, NOISE),
        ("packed", {"Content-Encoding": "br"}, brotli.compress(NOISE[:300_000].hex().encode(), quality=1)),
        ("script.ts", {"Content-Type": "video/mp2t"}, script),
    ]:
        assert front.get(site.answer(path, headers, body)) == (200, body)
    assert front.get(site.answer("chunks", {}, [NOISE[:100], NOISE])) == (200, NOISE[:100] + NOISE)
    assert daemon.metric("filterd_proxy_videos_total") == before


def test_a_feed_of_events_is_not_held_back(site, front):
    read = threading.Event()

    def feed():
        yield b"data: one\n\n"
        read.wait(200)

    with front.open(site.answer("feed", {"Content-Type": "text/event-stream"}, feed())) as reply:
        assert reply.readline() == b"data: one\n"
        read.set()


def test_video_is_known_by_its_bytes(site, front, tmp_path):
    data = (site.folder / "tv/index1.ts").read_bytes()
    for headers, body in [
        ({"Content-Type": "text/css"}, data),
        ({"Content-Type": "image/png"}, b"\x89PNG\r\n\x1a\n" + bytes(62) + data),
        ({"Content-Type": "text/html", "Content-Encoding": "gzip"}, gzip.compress(data)),
        ({}, [data[:5], data[5:]]),
    ]:
        (got := tmp_path / "got.ts").write_bytes(front.get(site.answer("style", headers, body))[1])
        assert [picture.number for picture in watch(got)] == [SLATE] * 10


def test_files_are_judged_whole_whatever_range_is_asked(site, front):
    clean = (site.folder / "clean.mp4").read_bytes()
    assert front.get(site.url("clean.mp4?cold"), {"Range": "bytes=5000-19999"}) == (206, clean[5000:20000])
    assert front.get(site.url("clean.mp4")) == (200, clean)
    for headers in ({"Range": "bytes=5000-19999"}, {"Range": "bytes=0-"}, {}):
        assert received(front, site.url("face.mp4"), headers=headers) == b""


def test_ranges_that_the_proxy_does_not_widen_must_match_the_judged_file(site, squid):
    (file := site.folder / "watch").write_bytes(clean := (site.folder / "clean.mp4").read_bytes())
    middle = {"Range": "bytes=5000-19999"}
    assert squid.get(site.url(file), {"Range": "bytes=0-1"}) == (206, clean[:2])
    assert squid.get(site.url(file), {"Range": "bytes=0-4999"})[0] == 403
    assert squid.get(site.url(file), middle)[0] == 403
    assert squid.get(site.url(file), {"Range": "bytes=0-"}) == (206, clean)
    assert squid.get(site.url(file), middle) == (206, clean[5000:20000])
    file.write_bytes(NOISE[: len(clean)])
    assert squid.get(site.url(file), middle)[0] == 403


def test_webm_is_judged(site, squid, tmp_path):
    clean = Clip(10, kind="vp9", fps=10).write(site.folder / "clean.webm")
    assert squid.play(site.url(clean), tmp_path / "seen.mkv") == ""
    assert numbers(watch(tmp_path / "seen.mkv")) == list(range(10))
    assert (
        squid.get(site.url(Clip(10, (range(9, 10),), "vp9", fps=10).write(site.folder / "face.webm")))[0]
        == 403
    )


def test_unreadable_video_follows_the_policy_and_is_counted_by_host(site, daemon, front):
    ffmpeg("-i", site.folder / "clean.mp4", "-c", "copy", site.folder / "old.flv")
    large = (site.folder / "tv/index0.ts").read_bytes() * 80
    assert len(large) > 1_000_000
    before = daemon.metric("filterd_proxy_unjudged_total", host="127.0.0.1")
    cases = {
        site.url("old.flv"): (site.folder / "old.flv").read_bytes(),
        site.answer("secret.ts", {}, NOISE[:50_000]): NOISE[:50_000],
        site.answer("large", {}, large): large,
        site.answer("unmeasured", {}, [large]): large,
    }
    for url, body in cases.items():
        assert received(front, url) == b""
        assert received(front, url, source=LIBRARY) == body
        assert received(front, url.replace("127.0.0.1", "localhost")) == body
    assert daemon.metric("filterd_proxy_unjudged_total", host="127.0.0.1") == before + 2 * len(cases)


@pytest.mark.parametrize(
    ("request_line", "status"),
    [(f"OPTIONS icap://h/{TOKEN}", 200), ("OPTIONS icap://h/guess", 403), (f"RESPMOD icap://h/{TOKEN}", 400)],
)
def test_icap_needs_the_token_and_a_whole_request(daemon, request_line, status):
    with socket.create_connection(("127.0.0.1", daemon.icap_port)) as link:
        link.sendall(f"{request_line} ICAP/1.0\r\nHost: h\r\n\r\n".encode())
        assert link.recv(1000).startswith(f"ICAP/1.0 {status} ".encode())


def test_without_the_daemon_no_video_passes(site, tmp_path):
    large = site.answer("film", {}, (site.folder / "tv/index0.ts").read_bytes() * 80)
    with Squid(site, free_port()) as squid, Mitmproxy(site, free_port(), tmp_path, max_mb=1) as mitmproxy:
        status, page = squid.get(site.url("tv/index0.ts"))
        assert (status, TOKEN.encode() in page) == (500, False)
        assert mitmproxy.get(site.url("tv/index0.ts"))[0] == 502
        assert received(squid, large) == received(mitmproxy, large) == b""
