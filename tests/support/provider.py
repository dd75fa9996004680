"""An IPTV provider on loopback, after the fashion of Xtream Codes: its login is in every URL."""

import gzip
import select
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av

from tests.support.photos import photo

USER, PASSWORD = "famille42", "s3cr3tw0rd"
LOGIN = f"username={USER}&password={PASSWORD}"
LOGO = photo("PNG", shows_face=False)


def xtream_playlist(server, channels):
    """Even channels have the provider's own logos, and odd ones a third party's."""
    lines = [f'#EXTM3U url-tvg="{server}/xmltv.php?{LOGIN}"']
    for n in range(channels):
        logo = f"https://logos.example/{n}.png" if n % 2 else f"{server}/logo/{USER}/{PASSWORD}/{n}.png"
        lines += [
            f'#EXTINF:-1 tvg-id="c{n}.uk" tvg-name="UK: Channel {n}" tvg-logo="{logo}" '
            f'catchup-source="{server}/timeshift/{USER}/{PASSWORD}/{n}.ts" '
            f'group-title="Group {n % 40}",UK: Channel {n}',
            f"{server}/live/{USER}/{PASSWORD}/{n}.ts",
        ]
    return "\r\n".join([*lines, ""]).encode()


class IptvProvider(ThreadingHTTPServer):
    """Channel n plays `videos[n]` in real time, from `joins_at_s`, of which `backlog_s` come at once.

    Use it in a `with`.
    """

    def __init__(self, videos=(), channels=4, joins_at_s=0.0, backlog_s=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.playlist_url = f"{self.url}/get.php?{LOGIN}&type=m3u_plus"
        self.playlist = xtream_playlist(self.url, channels)
        self.videos, self.joins_at_s = [_timed_pieces(video) for video in videos], joins_at_s
        self.backlog_s = backlog_s
        self.connections, self.most_at_once, self.agents = set(), 0, set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.socket.close()


def _timed_pieces(path):
    with av.open(str(path)) as container:
        marks = [(p.pos, float(p.dts * p.time_base)) for p in container.demux(video=0) if p.size]
    content, ends = path.read_bytes(), [*(pos for pos, _ in marks[1:]), None]
    return [(at_s - marks[0][1], content[pos:end]) for (pos, at_s), end in zip(marks, ends, strict=True)]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        provider, kind = self.server, self.path.split("?")[0].split("/")[1]
        provider.agents.add(self.headers["User-Agent"])
        if PASSWORD not in self.path or provider.playlist is None:
            self.send_error(401)
        elif kind == "get.php":
            self._answer("application/octet-stream", provider.playlist)
        elif kind == "logo":
            self._answer("image/png", LOGO)
        elif kind == "xmltv.php":
            icons = f'<icon src="{provider.url}/i?{LOGIN}"/><icon src="https://logos.example/1.png"/>'
            guide = "".join(f'<channel id="c{n}.uk">{icons}</channel>' for n in range(2000))
            self._answer("application/gzip", gzip.compress(f"<tv>{guide}</tv>".encode()))
        elif (number := int(self.path.rpartition("/")[2].removesuffix(".ts"))) < len(provider.videos):
            self._play(provider, provider.videos[number])
        else:
            self.send_error(404)

    def _answer(self, kind, body=b""):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body)

    def _play(self, provider, pieces):
        # A connection whose end has arrived is closed, even if its thread has yet to notice.
        others = [other for other in provider.connections.copy() if not _closed(other, 0)]
        provider.most_at_once = max(provider.most_at_once, len(others) + 1)
        provider.connections.add(self.connection)
        began_s = time.monotonic() - provider.joins_at_s - provider.backlog_s
        with suppress(OSError):
            self._answer("video/mp2t")
            for at_s, piece in pieces:
                if at_s >= provider.joins_at_s:
                    if _closed(self.connection, max(began_s + at_s - time.monotonic(), 0)):
                        break
                    self.wfile.write(piece)
        provider.connections.remove(self.connection)


def _closed(connection, wait_s):
    return connection.fileno() < 0 or bool(select.select([connection], [], [], wait_s)[0])
