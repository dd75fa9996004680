"""A daemon for faults, and the means to follow one of its streams."""

import json
import re
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress
from http.client import HTTPException
from io import BytesIO

import av
import numpy as np

from filterd.worker.stream_loop import MAX_LAG_S
from tests.support.camera import Camera
from tests.support.daemon import Filterd
from tests.support.footage import face
from tests.support.servers import wait_for

_ON_ITS_WAY_S = MAX_LAG_S + 0.5  # for so long a busy worker may still be judging scenery
_PATIENCE_S = 60


class Trial:
    """One stream, followed over MQTT and at its gate. Its `source` has a `shows_face` to set."""

    def __init__(self, name, daemon, events):
        self.name, self.daemon, self._events = name, daemon, events
        self.notes = []
        self._watched = bytearray()

    @property
    def verdicts(self):
        """Each is `clean`, `unjudged` or `face`."""
        reasons = (event["reason"] for event in self._events["verdict"])
        return ["face" if reason.startswith("FACE") else reason for reason in reasons]

    @property
    def statuses(self):
        return [f"{event['status']}: {event['detail']}" for event in self._events["status"]]

    def start(self, source, **settings):
        self.source = source
        add(self.daemon, self.name, **settings)
        threading.Thread(target=self._watch, daemon=True).start()

    def becomes(self, verdict):
        self._wait(lambda: self.verdicts[-1:] == [verdict], verdict)

    def says(self, pattern):
        """Waits for such a status, and returns how long that took."""
        known, began_s = max(len(self.statuses) - 1, 0), time.monotonic()
        self._wait(lambda: any(re.search(pattern, status) for status in self.statuses[known:]), pattern)
        return time.monotonic() - began_s

    def judges(self):
        """It allows scenery, blocks the face, and allows scenery again."""
        self.becomes("clean")
        self.source.shows_face = True
        self.becomes("face")
        self.source.shows_face = False
        self.becomes("clean")

    def recovers(self, pattern, mend, lasting_s=0.0):
        """Once a status tells of the fault, only the face is filmed. So nothing may be allowed from then."""
        self.notes.append(f"noticed after {self.says(pattern):.1f} s")
        self.source.shows_face = True
        self._wait(lambda: self.verdicts[-1] != "clean", "a block")
        time.sleep(_ON_ITS_WAY_S)
        known = len(self.verdicts)
        time.sleep(lasting_s)
        mend()
        mended_s = time.monotonic()
        self.becomes("face")
        self.notes.append(f"judged again after {time.monotonic() - mended_s:.1f} s")
        assert "clean" not in self.verdicts[known:], self.verdicts
        self.source.shows_face = False
        self.becomes("clean")

    def showed_no_face(self):
        """Waits until the gate has let out something, of which no picture may be the face."""
        self._wait(lambda: len(self._watched) > 5000, "the gate")
        wanted = face(64, 36).astype(int)
        with av.open(BytesIO(self._watched), format="mpegts") as container:
            frames = container.decode(video=0)
            shown = [frame.to_ndarray(width=64, height=36, format="rgb24", threads=1) for frame in frames]
        assert min(np.abs(picture - wanted).mean() for picture in shown) > 20

    def _watch(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        url = f"{self.daemon.url}/live/{self.name}.ts?token=view"
        while not self._watched and self.daemon.get(f"/v1/streams/{self.name}/override?token=view")[0] == 200:
            with suppress(OSError, HTTPException), direct.open(url) as reply:
                while piece := reply.read1():
                    self._watched += piece

    def _wait(self, condition, wanted):
        wait_for(
            condition, _PATIENCE_S, lambda: f"for {wanted}\n{self.verdicts[-20:]}\n{self.statuses[-20:]}"
        )


def add(daemon, name, **settings):
    body = json.dumps({"policy": "faces", **settings}).encode()
    status, reply = daemon.get(f"/v1/streams/{name}?token=admin", "PUT", body)
    assert (status, "s3cret" in reply) == (201, False), reply


def remove(daemon, name):
    assert daemon.get(f"/v1/streams/{name}?token=admin", "DELETE")[0] == 204


def setter(source, **fields):
    return lambda: vars(source).update(fields)


@contextmanager
def steady_daemon(folder, tuning=""):
    """One worker, kept running by a camera that behaves. Each process first runs the code in `tuning`."""
    with Camera() as camera, Filterd(folder, {"steady": {"url": camera.url}}, tuning) as daemon:
        daemon.wait_for_verdict("steady", "allow")
        assert "sitecustomize" not in daemon.output  # Python only warns if that fails
        yield daemon
        assert daemon.metric("filterd_worker_restarts_total") == 0
        assert "Traceback" not in daemon.output
