"""A stand-in for the model hub, on loopback."""

import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class LocalHub(ThreadingHTTPServer):
    """Serves `files` by the last part of their path. `sent` counts the bytes of their content."""

    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.url = files, f"http://127.0.0.1:{self.server_port}"
        self.sent, self.breaks_after, self.knows_ranges = 0, None, True

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        content = self.server.files[self.path.rpartition("/")[2]]
        span = self.server.knows_ranges and re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        content = content[int(span[1]) : int(span[2]) + 1] if span else content
        self.send_response(206 if span else 200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content[: self.server.breaks_after]

    def do_GET(self):
        content = self.do_HEAD()
        self.server.sent += len(content)
        with suppress(ConnectionError):
            self.wfile.write(content)

    def log_message(self, *_):
        pass
