"""Every packet that the daemon's machine sends, held against the addresses that the daemon was given."""

import re
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

import yaml

from filterd.inference import hub
from tests.support.namespaces import Capture, Machine, ip, isolated
from tests.support.servers import MediaMtx, Process, program, wait_for

FAR = "10.78.0.2"  # the other machine's second address, which lies behind the default route
# As a browser's does, its offer also names a candidate by multicast DNS.
_PUBLISHER = """
import asyncio, sys
from pathlib import Path
from aiortc import RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from aiortc.contrib.media import MediaPlayer

async def publish():
    peer = RTCPeerConnection(RTCConfiguration(iceServers=[]))
    peer.addTransceiver(MediaPlayer(sys.argv[1], loop=True).video, "sendonly")
    await peer.setLocalDescription()
    hidden = "a=candidate:9 1 udp 1 3f2b9c1e-7a54-4c7d-9d35-1e0a6b8c2f47.local 9 typ host\\r\\na=end-of"
    Path("draft").write_text(peer.localDescription.sdp.replace("a=end-of", hidden))
    Path("draft").rename("offer.sdp")
    while not Path("answer.sdp").exists():
        await asyncio.sleep(0.1)
    await peer.setRemoteDescription(RTCSessionDescription(Path("answer.sdp").read_text(), "answer"))
    await asyncio.Event().wait()

asyncio.run(publish())
"""


def lead_everything_to(peer, folder):
    """Without a route and a name server, an attempt would fail unseen. The peer forwards nothing."""
    (folder / "resolv.conf").write_text(f"nameserver {peer.address}\n")
    subprocess.run(["mount", "--bind", folder / "resolv.conf", "/etc/resolv.conf"], check=True)
    ip(f"address add {FAR}/32 dev lo", inside=peer.enter)
    ip(f"route add default via {peer.address}")
    if Path("/proc/net/if_inet6").exists():
        neighbour = "neighbour add fd77::2 lladdr 02:00:00:00:00:02 dev lan"
        ip("address add fd77::1/64 dev lan nodad", neighbour, "route add ::/0 via fd77::2")


def running(folder, name, config, **environment):
    """On a machine that has never run it."""
    (folder / f"{name}.yaml").write_text(yaml.safe_dump(config))
    environment["XDG_CACHE_HOME"] = folder / f"{name}-cache"
    command = ["env", *(f"{key}={value}" for key, value in environment.items()), sys.executable]
    return Process([*command, "-m", "filterd", "run", "-c", f"{name}.yaml"], folder / f"{name}.log", 9580)


def watch(folder, video, models):
    def ask(path, body=None):
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/sdp"}
        with suppress(urllib.error.HTTPError):
            request = urllib.request.Request(f"http://127.0.0.1:9580{path}", body, headers)
            with urllib.request.urlopen(request, timeout=60) as reply:
                return reply.read(20_000)

    with ExitStack() as stack:
        peer = stack.enter_context(Machine(folder, 2))
        lead_everything_to(peer, folder)
        ports = {"rtspAddress": ":8554", "webrtcAddress": ":8889", "webrtcLocalUDPAddress": ":8189"}
        server = MediaMtx(folder, webrtcAdditionalHosts=[peer.address], **ports)
        server.port = 8554
        serving = stack.enter_context(peer.run(server.command, "mediamtx"))
        wait_for(lambda: "[WebRTC]" in serving.output, explain=lambda: serving.output)
        stack.enter_context(peer.run(server.publisher(video, "tv").command, "camera"))
        stack.enter_context(peer.run(["env", "-C", folder, sys.executable, "-c", _PUBLISHER, video], "whip"))
        streams = {
            "rtsp": {"url": f"rtsp://{peer.address}:8554/tv"},
            "whep": {"url": f"whep://{peer.address}:8889/tv/whep"},
            "whip": {"url": "whip:"},
        }

        config = {"streams": streams, "models": {"dir": str(models)}}
        with Capture() as capture, running(folder, "private", config) as daemon:
            token = (folder / "state/tokens/admin").read_text().strip()
            wait_for((folder / "offer.sdp").exists)
            offer = (folder / "offer.sdp").read_text()
            (folder / "draft").write_bytes(wait_for(lambda: ask("/whip/whip", offer.encode())))
            (folder / "draft").rename(folder / "answer.sdp")
            for name in streams:
                wait_for(lambda n=name: f"{n}: allow" in daemon.output, 120, lambda: daemon.output)
            for path in ("/", "/metrics", "/live/rtsp.ts"):
                assert ask(path)
            daemon.popen.terminate()
            assert daemon.popen.wait(30) == 0
        assert "embedding" not in daemon.output
        pulled = {("tcp", peer.address, 8554), ("tcp", peer.address, 8889), ("udp", peer.address, 8189)}
        offered = {("udp", host, int(port)) for host, port in re.findall(r"udp \d+ (\S+) (\d+)", offer)}
        own = {("tcp", "127.0.0.1", 9580), ("tcp", "127.0.0.1", 1883), ("arp", peer.address, None)}
        assert pulled <= capture.tried, capture.tried
        assert capture.tried <= pulled | offered | own, capture.tried - pulled - offered - own

        # The same check fails without `models.dir`, and sees what goes by the default route.
        config = {"streams": {"rtsp": streams["rtsp"]}}
        with Capture() as capture, running(folder, "hub", config, HF_ENDPOINT="http://hub.test") as daemon:
            wait_for(lambda: ("udp", peer.address, 53) in capture.tried, explain=lambda: daemon.output)
            with socket.socket() as stray:
                stray.connect_ex((FAR, 443))
        assert capture.tried - pulled - own == {("udp", peer.address, 53), ("tcp", FAR, 443)}, capture.tried


def test_it_tries_no_address_that_it_was_not_given(tmp_path, insert):
    for name in ("mediamtx", "ffmpeg", "nsenter", "mount"):
        program(name)
    hub.fetch(hub.MOBILENET, None)
    isolated(watch, tmp_path, insert, hub.cache_dir())
