"""A small RTSP server (RFC 2326) that plays pictures as H.264 over interleaved RTP, on loopback."""

import select
import socketserver
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.client import parse_headers

import av
from aiortc.codecs.base import EncoderConfig
from aiortc.codecs.h264 import H264Encoder
from aiortc.rtp import RtpPacket

from filterd.core.errors import SourceError
from filterd.core.picture import Picture, fit

Footage = Callable[[], Iterable[Picture]]

_CLOCK_HZ = 90_000
_LONGER_SIDE = 640
_SDP = (
    "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=filterd\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\n"
    "a=rtpmap:96 H264/90000\r\na=fmtp:96 packetization-mode=1\r\na=control:video\r\n"
)
_REPLIES = {
    "OPTIONS": "Public: DESCRIBE, SETUP, PLAY, TEARDOWN\r\n\r\n",
    "DESCRIBE": f"Content-Type: application/sdp\r\nContent-Length: {len(_SDP)}\r\n\r\n{_SDP}",
    "SETUP": "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n",
    "PLAY": "Session: 1\r\n\r\n",
}


@contextmanager
def camera(footage: Footage, port: int = 0) -> Iterator[str]:
    """Serves the footage and yields its URL. Each client gets it from its start, in real time."""
    off = threading.Event()

    class RtspHandler(socketserver.StreamRequestHandler):
        """Answers one client's RTSP requests, and then plays the footage to it."""

        disable_nagle_algorithm = True
        timeout = 30

        def handle(self) -> None:
            with suppress(OSError, SourceError):
                while (method := self.rfile.readline(4096).decode("latin-1").partition(" ")[0]) in _REPLIES:
                    number = parse_headers(self.rfile)["CSeq"]
                    self.wfile.write(f"RTSP/1.0 200 OK\r\nCSeq: {number}\r\n{_REPLIES[method]}".encode())
                    if method == "PLAY":
                        return self._play()

        def _play(self) -> None:
            began_s = time.monotonic()
            for position_s, packets in _rtp(footage()):
                if off.wait(began_s + position_s - time.monotonic()):
                    return
                self.wfile.write(packets)
                # Closing with the client's reports unread would reset the connection.
                if select.select([self.request], [], [], 0)[0]:
                    self.request.recv(4096)

    class RtspServer(socketserver.ThreadingTCPServer):
        """A TCP server with a thread for each client, which can take the same port again at once."""

        allow_reuse_address = True

    with RtspServer(("127.0.0.1", port), RtspHandler) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,)).start()
        try:
            yield f"rtsp://127.0.0.1:{server.server_address[1]}/video"
        finally:
            off.set()
            server.shutdown()


def _rtp(pictures: Iterable[Picture]) -> Iterator[tuple[float, bytes]]:
    encoder = av.CodecContext.create("libx264", "w")
    encoder.options = {"preset": "ultrafast", "tune": "zerolatency", "crf": "20", "g": "30", "threads": "1"}
    encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, _CLOCK_HZ)
    encoder.framerate = Fraction(30)
    packer, number = H264Encoder(), 0
    for picture in pictures:
        if not encoder.is_open:
            encoder.width, encoder.height = (side & ~1 for side in fit(picture.aspect, _LONGER_SIDE))
        frame = av.VideoFrame.from_ndarray(picture.rgb(encoder.width, encoder.height), "rgb24")
        frame.pts, frame.time_base = round(picture.position_s * _CLOCK_HZ), encoder.time_base
        sent = b""
        for packet in encoder.encode(frame):
            payloads, stamp = packer.pack(packet, config=EncoderConfig(max_payload_size=1400))
            for count, payload in enumerate(payloads, 1):
                number = (number + 1) % 2**16
                last = count == len(payloads)
                rtp = RtpPacket(96, last, number, stamp % 2**32, ssrc=1, payload=payload).serialize()
                sent += b"$\0" + len(rtp).to_bytes(2) + rtp
        yield picture.position_s, sent
