"""A web site with video, and real Squid and mitmproxy set up from the school example."""

import http.client
import os
import re
import shutil
import ssl
import subprocess
import tempfile
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from mmap import PROT_READ, mmap
from pathlib import Path
from urllib.parse import urlsplit

import filterd.proxy
from tests.support.daemon import FACES, Filterd
from tests.support.numbered import SLATE, Clip, ffmpeg
from tests.support.servers import Process, certificate, chromium, free_port, program

EXAMPLE = Path(__file__).parents[2] / "examples/school"
ADDON = Path(filterd.proxy.__file__).with_name("mitmproxy_addon.py")
TOKEN = "proxy-secret"
_HLS = ["-f", "hls", "-hls_playlist_type", "vod"]
PACKAGINGS = {
    "ts": [*_HLS, "-mpegts_start_pid", "481"],
    "aes": [*_HLS, "-hls_key_info_file", "KEY_INFO", "-start_number", "7"],
    "fmp4": [*_HLS, "-hls_segment_type", "fmp4"],
    "ts-ranges": [*_HLS, "-hls_flags", "single_file"],
    "fmp4-ranges": [*_HLS, "-hls_segment_type", "fmp4", "-hls_flags", "single_file"],
    "dash": ["-f", "dash"],
}
# Four segments of two seconds each. The face is in the second's last frame.
FILM = Clip(40, (range(19, 20),), gop=10, fps=5, audio=("aac",))
SHOWN = [*range(10), *[SLATE] * 10, *range(20, 40)]
STAFF, LIBRARY = "127.0.0.2", "127.0.0.3"


def package(video, folder, packaging, segment_s, *extra):
    """Cuts a video into `folder`, and returns the playlist."""
    folder.mkdir(parents=True)
    if packaging == "aes":
        (folder / "key").write_bytes(bytes(range(16)))
        (folder / "info").write_text(f"key?secret=1\n{folder / 'key'}\n")
    dash = packaging == "dash"
    playlist = folder / ("index.mpd" if dash else "index.m3u8")
    options = [folder / "info" if option == "KEY_INFO" else option for option in PACKAGINGS[packaging]]
    ffmpeg(
        "-i",
        video,
        "-c",
        "copy",
        *options,
        "-seg_duration" if dash else "-hls_time",
        segment_s,
        *extra,
        playlist,
    )
    return playlist


class _Files(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        path = urlsplit(self.path).path.lstrip("/")
        if special := self.server.special.get(path):
            return special(self)
        file = self.server.folder / path
        if not file.is_file():
            return self.send(404, {}, b"not here")
        with file.open("rb") as opened:
            data = memoryview(mmap(opened.fileno(), 0, prot=PROT_READ) if file.stat().st_size else b"")
        headers = {
            "Content-Type": "application/octet-stream",
            "Cache-Control": "max-age=600",
            "Accept-Ranges": "bytes",
        }
        if not (wanted := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))):
            return self.send(200, headers, data)
        start = int(wanted[1])
        part = data[start : int(wanted[2] or len(data)) + 1]
        return self.send(
            206, headers | {"Content-Range": f"bytes {start}-{start + len(part) - 1}/{len(data)}"}, part
        )

    def do_HEAD(self):
        self.send(200, {}, b"")

    def do_OPTIONS(self):
        self.send(200, {"Access-Control-Allow-Origin": "*"}, b"OK")

    def send(self, status, headers, body):
        """A `body` that is not bytes is sent in chunks, as it yields them."""
        whole = isinstance(body, bytes | memoryview)
        self.send_response(status)
        framing = {"Content-Length": len(body)} if whole else {"Transfer-Encoding": "chunked"}
        for header in (headers | framing).items():
            self.send_header(*header)
        self.end_headers()
        if whole:
            self.wfile.write(body)
            return
        for chunk in body:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def handle(self):
        with suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass


class Site:
    """Serves a folder over HTTP and HTTPS, without saying what any file is. Use it in a `with`."""

    def __init__(self, folder):
        self.folder, self.special = folder, {}
        self.certificate, key = certificate(folder)
        self._servers = [ThreadingHTTPServer(("127.0.0.1", 0), _Files) for _ in range(2)]
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.certificate, key)
        secure = self._servers[1]
        secure.socket = tls.wrap_socket(secure.socket, server_side=True, do_handshake_on_connect=False)
        self.ports = [server.server_port for server in self._servers]

    def __enter__(self):
        for server in self._servers:
            server.folder, server.special = self.folder, self.special
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def url(self, file, secure=False):
        path = file.relative_to(self.folder) if isinstance(file, Path) else file
        return f"http{'s' * secure}://127.0.0.1:{self.ports[secure]}/{path}"

    def answer(self, path, headers, body, status=200):
        """Sets what a path gives, and returns its URL."""
        self.special[path] = lambda handler: handler.send(status, headers, body)
        return self.url(path)


def school_filterd(folder, policies=None, workers=1, **proxy):
    port = free_port()
    settings = {"listen": f"127.0.0.1:{port}", "token": TOKEN, "policy": "faces", **proxy}
    daemon = Filterd(folder, {}, proxy=settings, workers=workers, policies=FACES | (policies or {}))
    daemon.icap_port = port
    return daemon


def received(front, url, **options):
    """The body of a successful response, or nothing."""
    with suppress(http.client.HTTPException, ConnectionError):
        status, body = front.get(url, **options)
        return body if status < 300 else b""
    return b""


class _Front(Process):
    """A proxy on `port`. Clients must trust its `authority`."""

    def open(self, url, headers=None, source="127.0.0.1", method="GET"):
        parts = urlsplit(url)
        route = {"host": "127.0.0.1", "port": self.port, "timeout": 120, "source_address": (source, 0)}
        if parts.scheme == "https":
            link = http.client.HTTPSConnection(
                **route, context=ssl.create_default_context(cafile=self.authority)
            )
            link.set_tunnel(parts.hostname, parts.port)
            url = url.partition(parts.netloc)[2]
        else:
            link = http.client.HTTPConnection(**route)
        link.request(method, url, headers={"Connection": "close", **(headers or {})})
        return link.getresponse()

    def get(self, url, headers=None, source="127.0.0.1", method="GET"):
        """The status and the body."""
        with self.open(url, headers, source, method) as reply:
            return reply.status, reply.read()

    def browser(self, folder, url):
        """Chromium on this page, with every request sent through the proxy. Use it in a `with`."""
        flags = [f"--proxy-server=127.0.0.1:{self.port}", "--proxy-bypass-list=<-loopback>", "--mute-audio"]
        viewer = chromium(folder, url, *flags)
        viewer.command.remove("--no-proxy-server")
        return viewer

    def play(self, url, recording, *options):
        """FFmpeg as the player, keeping what it gets. Returns what it complained of."""
        command = [program("ffmpeg"), "-nostdin", "-y", "-v", "error", *options, "-i", url]
        command += ["-map", "0", "-c", "copy", recording]
        proxied = {"PATH": os.environ["PATH"], "http_proxy": f"http://127.0.0.1:{self.port}"}
        return subprocess.run(command, env=proxied, capture_output=True, text=True, timeout=200).stderr


class Squid(_Front):
    """The example, but for its paths and ports, and that the site is on this machine. Staff are 127.0.0.2."""

    def __init__(self, site, icap_port, extra=""):
        squid, port = program("squid"), free_port()
        folder = Path(tempfile.mkdtemp())
        folder.chmod(0o777)  # started as root, Squid becomes a user who cannot enter the test's folder
        self.authority, key = folder / "school-ca.crt", folder / "school-ca.key"
        command = [
            program("openssl"),
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-subj",
            "/CN=Test CA",
        ]
        command += ["-addext", "keyUsage=critical,keyCertSign", "-keyout", key, "-out", self.authority]
        subprocess.run(command, check=True, capture_output=True)
        key.chmod(0o644)
        text = (EXAMPLE / "squid.conf").read_text()
        for old, new in {
            "/etc/squid": folder,
            "-s /var/spool/squid/certificates -M 16MB": "\nsslcrtd_children 1 startup=1",
            "http_port 3128": f"http_port 127.0.0.1:{port}",
            "1344/PROXY_TOKEN": f"{icap_port}/{TOKEN}",
            "port 80 443": f"port {site.ports[0]} {site.ports[1]}",
            "http_access deny this_machine": "http_access deny !this_machine",
            "10.10.0.0/16": "127.0.0.2",
            "src 127.0.0.1": "src 127.0.0.0/8",
        }.items():
            assert old in text
            text = text.replace(old, str(new))
        (folder / "squid.conf").write_text(
            f"{extra}\n{text}\ntls_outgoing_options cafile={shutil.copy(site.certificate, folder)}\n"
            f"cache_log {folder}/cache.log\naccess_log none\npid_filename none\nnetdb_filename none\n"
            "pinger_enable off\ndns_nameservers 127.0.0.1\n"
            "visible_hostname school\nshutdown_lifetime 0 seconds\n"
        )
        command = [squid, "-N", "-d1", "-n", f"test{port}", "-f", folder / "squid.conf"]
        super().__init__(command, folder / "squid.log", port)

    def kill(self):
        self.popen.terminate()  # or it would leave its shared memory behind
        with suppress(subprocess.TimeoutExpired):
            self.popen.wait(10)
        super().kill()
        shutil.rmtree(self.log.parent)


class Mitmproxy(_Front):
    def __init__(self, site, icap_port, folder, max_mb=64):
        port = free_port()
        self.authority = folder / "mitmproxy/mitmproxy-ca-cert.pem"
        command = ["env", f"FILTERD_ICAP=icap://127.0.0.1:{icap_port}/{TOKEN}", f"FILTERD_MAX_MB={max_mb}"]
        command += [program("mitmdump"), "-s", ADDON, "--listen-host", "127.0.0.1", "--listen-port", port]
        command += ["--set", f"confdir={self.authority.parent}", "--set", "flow_detail=0"]
        command += ["--set", f"ssl_verify_upstream_trusted_ca={site.certificate}"]
        super().__init__(command, folder / f"mitmproxy-{port}.log", port)
