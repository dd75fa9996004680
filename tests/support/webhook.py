"""A server on loopback that takes notifications."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.servers import free_port


class Webhook:
    """It listens only within a `with`. `posts` holds the JSON that it was sent."""

    def __init__(self):
        self.port, self.posts = free_port(), []

    @property
    def text(self):
        return "\n".join(post["message"] for post in self.posts)

    def __enter__(self):
        posts = self.posts

        class Handler(BaseHTTPRequestHandler):
            def log_message(self, *_):
                pass

            def do_POST(self):
                posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(200)
                self.end_headers()

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
