"""An RTSP camera on loopback that misbehaves when it is told to."""

import base64
import hashlib
import itertools
import re
import socket
import socketserver
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from http.client import parse_headers
from urllib.request import parse_http_list, parse_keqv_list

import av
from aiortc.rtp import RtpPacket

from tests.support.footage import face, scenery
from tests.support.servers import free_port

FPS = 10
_PAYLOAD_BYTES = 300  # so that even a small picture is several packets
_FAST = {"preset": "ultrafast", "tune": "zerolatency", "forced-idr": "1"}
_OPTIONS = {
    "H264": ("libx264", {**_FAST, "x264-params": "keyint=infinite:scenecut=0"}),
    "H265": ("libx265", {**_FAST, "x265-params": "keyint=-1:scenecut=0:log-level=none:pools=none"}),
    "VP8": ("libvpx", {"deadline": "realtime", "lag-in-frames": "0", "g": "9999", "b": "300k"}),
}


@dataclass(eq=False)
class Camera:
    """Films scenery or a face, whether or not anyone is connected. Its fields may be changed at any time."""

    shows_face: bool = False
    size: tuple = (320, 180)
    codec: str = "H264"
    key_every: int = FPS  # frames
    stated_fps: Fraction = Fraction(FPS)
    clock_s: float = 0.0
    clock_speed: float = 1.0
    sends: bool = True
    spoil: object = None  # takes a frame's payloads, and whether it is a key frame. None loses a payload
    hangs_up_after: int = 0  # frames
    transport: str = "TCP"
    login: tuple = ()  # Basic or Digest, the user and the password
    query: str = ""
    sessions: int = 0

    def __enter__(self):
        self.port, self._viewers, self._off = free_port(), {}, threading.Event()
        self.url = f"rtsp://127.0.0.1:{self.port}/video{self.query}"
        self._filming = threading.Thread(target=self._film)
        self._filming.start()
        self.plug_in()
        return self

    def __exit__(self, *_):
        self._off.set()
        self._filming.join()
        self.unplug()

    @property
    def viewers(self):
        return len(self._viewers)

    def plug_in(self):
        self._server = _Server(("127.0.0.1", self.port), _Session)
        self._server.camera = self
        threading.Thread(target=self._server.serve_forever, args=(0.1,)).start()

    def unplug(self):
        self._server.shutdown()
        self._server.server_close()
        for viewer in list(self._viewers):
            viewer.hang_up()

    def _film(self):
        began_s, form = time.monotonic(), None
        for index in itertools.count():
            if self._off.wait(began_s + index / FPS - time.monotonic()):
                return
            if form != (form := (self.codec, self.size, self.stated_fps)):
                encoder, since_key = encoder_for(*form), 0
            if is_key := not 0 < since_key < self.key_every:
                since_key = 0
            since_key += 1
            pixels = face(*form[1]) if self.shows_face else scenery(index, *form[1])
            payloads = payloads_of(form[0], encode(encoder, pixels, index, is_key))
            payloads = self.spoil(payloads, is_key) if self.spoil else payloads
            self.clock_s += self.clock_speed / FPS
            for viewer in list(self._viewers) if self.sends else ():
                viewer.send(payloads, round(self.clock_s * 90_000) % 2**32)


def encoder_for(codec, size, fps=FPS):
    name, options = _OPTIONS[codec]
    encoder = av.CodecContext.create(name, "w")
    encoder.options = dict(options)
    encoder.width, encoder.height = size
    encoder.pix_fmt, encoder.thread_count = "yuv420p", 1
    encoder.framerate, encoder.time_base = Fraction(fps), 1 / Fraction(fps)
    return encoder


def encode(encoder, pixels, index, is_key):
    frame = av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(format="yuv420p", threads=1)
    frame.pts, frame.pict_type = index, av.video.frame.PictureType["I" if is_key else "NONE"]
    return b"".join(map(bytes, encoder.encode(frame)))


@cache
def too_large_key(codec):
    """A key frame whose header claims 16000x16000 pixels, which would take 384 MB."""
    small = encode(encoder_for(codec, (320, 180)), face(), 0, True)
    if codec == "VP8":
        return small[:6] + (16000).to_bytes(2, "little") * 2 + small[10:]
    # ITU-T H.264, section 7.3.2.1.1: a sequence header of our own, before a small picture's data.
    blocks = f"{1000:019b}"  # Exp-Golomb for 999
    bits = f"1 1 011 010 0 {blocks} {blocks} 1 1 0 0 1".replace(" ", "")
    header = b"\0\0\0\1\x67\x42\xc0\x3e" + int(bits.ljust(56, "0"), 2).to_bytes(7)
    return header + small[small.index(b"\0\0\0\1\x68") :]


def payloads_of(codec, data):
    """RFC 6184 and RFC 7798: each unit alone, or in fragments."""
    payloads = []
    for unit in (part.rstrip(b"\0") for part in data.split(b"\0\0\1")[1:]):
        if len(unit) <= _PAYLOAD_BYTES:
            payloads.append(unit)
            continue
        if codec == "H264":
            header, kind, body = bytes([unit[0] & 0xE0 | 28]), unit[0] & 31, unit[1:]
        else:
            header, kind, body = bytes([49 << 1, unit[1]]), unit[0] >> 1, unit[2:]
        for start in range(0, len(body), _PAYLOAD_BYTES):
            end = start + _PAYLOAD_BYTES
            payloads.append(
                header + bytes([(start == 0) << 7 | (end >= len(body)) << 6 | kind]) + body[start:end]
            )
    return payloads


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128


class _Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self._camera, self._numbers, self._frames = self.server.camera, itertools.count(), 0
        with socket.socket(type=socket.SOCK_DGRAM) as self._udp, suppress(OSError, ValueError):
            while first := self.rfile.read(1):
                if first == b"$":
                    self.rfile.read(int.from_bytes(self.rfile.read(3)[1:]))
                    continue
                method, target, _ = (first + self.rfile.readline()).decode().split()
                headers = parse_headers(self.rfile)
                status, rest = self._answer(method, target, headers)
                self.wfile.write(f"RTSP/1.0 {status}\r\nCSeq: {headers['CSeq']}\r\n{rest}".encode())
                if method == "PLAY" and status == "200 OK":
                    self._camera.sessions += 1
                    self._camera._viewers[self] = None
        self._camera._viewers.pop(self, None)

    def send(self, payloads, stamp):
        with suppress(OSError):
            for count, payload in enumerate(payloads, 1):
                number, last = next(self._numbers) % 2**16, count == len(payloads)
                if payload is not None:
                    rtp = RtpPacket(96, last, number, stamp, ssrc=1, payload=payload).serialize()
                    if self._camera.transport == "UDP":
                        self._udp.send(rtp)
                    else:
                        self.request.sendall(b"$\0" + len(rtp).to_bytes(2) + rtp)
        self._frames += 1
        if self._frames == self._camera.hangs_up_after:
            self.hang_up()

    def hang_up(self):
        with suppress(OSError):
            self.request.shutdown(socket.SHUT_RDWR)

    def _answer(self, method, target, headers):
        camera = self._camera
        if camera.login and not self._admits(method, headers.get("Authorization", "")):
            return "401 Unauthorized", f'WWW-Authenticate: {camera.login[0]} realm="cam", nonce="n"\r\n\r\n'
        if camera.query not in target:
            return "403 Forbidden", "\r\n"
        if method == "DESCRIBE":
            sdp = (
                "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=cam\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\n"
                f"a=rtpmap:96 {camera.codec}/90000\r\na=control:v\r\n"
                f"a=framerate:{float(camera.stated_fps)}\r\n"
            )
            return "200 OK", f"Content-Type: application/sdp\r\nContent-Length: {len(sdp)}\r\n\r\n{sdp}"
        if method == "SETUP":
            if ("TCP" in (transport := headers["Transport"])) != (camera.transport == "TCP"):
                return "461 Unsupported Transport", "\r\n"
            if port := re.search(r"client_port=(\d+)", transport):
                self._udp.connect(("127.0.0.1", int(port[1])))
                transport += f";server_port={self._udp.getsockname()[1]}"
            return "200 OK", f"Session: 1\r\nTransport: {transport}\r\n\r\n"
        return "200 OK", "Session: 1\r\n\r\n"

    def _admits(self, method, authorization):
        scheme, user, password = self._camera.login
        proof = authorization.removeprefix(f"{scheme} ")
        if scheme == "Basic":
            return proof == base64.b64encode(f"{user}:{password}".encode()).decode()
        fields = parse_keqv_list(parse_http_list(proof))
        return fields.get("response") == _md5(
            _md5(user, "cam", password), "n", _md5(method, fields.get("uri", ""))
        )


def _md5(*parts):
    return hashlib.md5(":".join(parts).encode()).hexdigest()
