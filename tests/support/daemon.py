"""The real daemon as a process, and the clients that follow it."""

import json
import os
import signal
import sys
import urllib.error
import urllib.request
from pathlib import Path

import paho.mqtt.client as mqtt
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support.servers import Process, free_port, wait_for

FACES = {"faces": {"block": ["FACE_FEMALE", "FACE_MALE"]}}
# SigLIP would only slow the tests that block faces.
NO_SIGLIP = {"detector": {"person_check": False}, "models": {"scenes": False}}
# On a busy machine a worker would give up genre, and then whole streams. It still skips video when it lags.
NO_SHEDDING = "from filterd.worker import overload; overload._HIGH_LAG_S += 3600\n"
# On a busy machine SigLIP's answers would always come too late.
PATIENT = """
from filterd.analysis import flag_checks, topics
from filterd.inference.process import client
flag_checks.ANSWER_WITHIN_S = topics.ANSWER_WITHIN_S = client._ANSWER_WITHIN_S = 8.0
"""


def tuned_environment(folder, code):
    """An environment in which each Python process first runs this code."""
    (folder / "sitecustomize.py").write_text(code)
    return os.environ | {"PYTHONPATH": str(folder)}


def icap_request(token, video):
    """What a web proxy sends about an MP4 file."""
    head = f"RESPMOD icap://h/{token} ICAP/1.0\r\nEncapsulated: req-hdr=0, res-hdr=1, res-body=2\r\n\r\n"
    head += "GET http://site/film.mp4 HTTP/1.1\r\n\r\nHTTP/1.1 200 OK\r\nContent-Type: video/mp4\r\n\r\n"
    return f"{head}{len(video):x}\r\n".encode() + video + b"\r\n0\r\n\r\n"


class Filterd(Process):
    """`filterd run`, by default with the embedded broker and one worker. Each token is its role's name."""

    tuning = ""  # code that each of its processes runs first

    def __init__(self, folder, streams, tuning="", **settings):
        self.tuning += tuning
        port, self.mqtt_port = free_port(), free_port()
        tokens = {f"{role}_token": role for role in ("view", "publish", "admin")}
        defaults = {
            "streams": {name: {"policy": "faces", **stream} for name, stream in streams.items()},
            "policies": FACES,
            "mqtt": {"listen": f"127.0.0.1:{self.mqtt_port}"},
            "http": {"listen": f"127.0.0.1:{port}", **tokens},
            "webrtc": {"addresses": ["127.0.0.1"]},
            "state_dir": "state",
            "workers": 1,
            **NO_SIGLIP,
        }
        self.config = folder / "filterd.yaml"
        self.settings = defaults
        self.edit(**settings)
        self.url = f"http://127.0.0.1:{port}"
        command = [sys.executable, "-m", "filterd", "run", "-c", self.config]
        super().__init__(command, folder / "filterd.log", port)

    def start(self):
        self.environment = tuned_environment(self.config.parent, self.tuning)
        return super().start()

    def edit(self, **settings):
        """Replaces these sections of its file."""
        self.settings |= settings
        self.config.write_text(yaml.safe_dump(self.settings))

    def reload(self):
        reloads = self.output.count("reloaded")
        self.popen.send_signal(signal.SIGHUP)
        wait_for(lambda: self.output.count("reloaded") > reloads, explain=lambda: self.output)

    @property
    def children(self):
        """Their process ids."""
        lists = Path(f"/proc/{self.popen.pid}/task").glob("*/children")
        return [int(pid) for path in lists for pid in path.read_text().split()]

    @property
    def workers(self):
        """The children that analyse."""
        return [pid for pid in self.children if b"worker.main" in Path(f"/proc/{pid}/cmdline").read_bytes()]

    @property
    def inference_processes(self):
        return [pid for pid in self.children if b"inference" in Path(f"/proc/{pid}/cmdline").read_bytes()]

    def get(self, path, method="GET", body=None, kind="application/json"):
        """The status and the body."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(
                urllib.request.Request(self.url + path, body, {"Content-Type": kind}, method=method),
                timeout=30,
            ) as reply:
                return reply.status, reply.read().decode(errors="replace")
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read().decode()

    def verdict(self, stream):
        """Such as `block unjudged`."""
        message = json.loads(self.get(f"/v1/streams/{stream}/verdict?token=view")[1])
        return f"{message['verdict']} {message['reason']}"

    def wait_for_verdict(self, stream, start):
        wait_for(lambda: self.verdict(stream).startswith(start), explain=lambda: self.output)

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = (sample for family in families for sample in family.samples)
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


class Subscriber:
    """Collects all that a broker on loopback sends. Use it in a `with`."""

    def __init__(self, port, **session):
        self.received = []
        self._port, self._subscribed = port, []
        self.client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, **session)
        self.client.reconnect_delay_set(1, 1)
        self.client.on_connect = lambda client, *_: client.subscribe("#", qos=1)
        self.client.on_subscribe = lambda *_: self._subscribed.append(True)
        self.client.on_message = lambda _client, _data, message: self.received.append(message)

    def __enter__(self):
        self.client.connect("127.0.0.1", self._port)
        self.client.loop_start()
        wait_for(lambda: self._subscribed)
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def texts(self, topic):
        return [message.payload.decode() for message in self.received if message.topic == topic]

    def events(self, topic, kind=None):
        """Without repeats."""
        by_id = {event["id"]: event for event in map(json.loads, filter(None, self.texts(topic)))}
        return [event for event in by_id.values() if kind in (None, event["type"])]

    def verdicts(self, stream):
        return self.events(f"filterd/{stream}/events", "verdict")
