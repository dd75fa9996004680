"""A camera of the soak: python -m benchmarks.soak.camera VIDEO URL FIRST_FRAME LOG [SOUND]

It publishes the video's packets for ever, and notes what it has sent. It sends noise in place of each
picture's data from a SIGUSR1 until a SIGUSR2. SOUND is a file of samples, which loops beside the video.
"""

import itertools
import random
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av

from benchmarks.soak.log import note

FPS, SOUND_RATE = 30, 12_000
_SAMPLES = SOUND_RATE // FPS
_NOTE_EVERY = 10
_INTACT = 10  # a NAL unit's length and header, and the start of its slice header
_NOISE = random.Random(0)
_DAMAGING = threading.Event()


def spoiled(data: bytes) -> bytes:
    """The NAL units keep their lengths and types: MediaMTX would remember a false parameter set for ever."""
    if not data:
        return data
    end = 4 + int.from_bytes(data[:4])
    noise = _NOISE.randbytes(max(0, end - _INTACT)).replace(b"\0", b"\1")
    return data[: min(end, _INTACT)] + noise + spoiled(data[end:])


def publish(
    url: str, template: av.VideoStream, packets: Iterator[tuple[int, bytes, bool]], log: Path, sound: bytes
) -> None:
    """After a freeze the footage goes on where it was, and the timestamps follow the clock."""
    with av.open(url, "w", "rtsp", {"rtsp_transport": "tcp"}) as output:
        stream = output.add_stream_from_template(template)
        voice = sound and output.add_stream("pcm_s16be", SOUND_RATE, layout="mono")
        began_s, tick = time.monotonic(), 0
        for frame, data, is_keyframe in packets:
            time.sleep(max(0, began_s + tick / FPS - time.monotonic()))
            if (now := round((time.monotonic() - began_s) * FPS)) > tick + FPS:
                tick = now
            damaged = _DAMAGING.is_set()
            packet = av.Packet(spoiled(data) if damaged else data)
            packet.stream, packet.is_keyframe = stream, is_keyframe
            packet.time_base, packet.pts, packet.dts = Fraction(1, FPS), tick, tick
            output.mux(packet)
            if voice:
                first = 2 * _SAMPLES * frame % len(sound)
                said = av.Packet(sound[first : first + 2 * _SAMPLES])
                said.stream, said.time_base, said.pts, said.dts = voice, Fraction(1, FPS), tick, tick
                output.mux(said)
            tick += 1
            if frame % _NOTE_EVERY == 0 and not damaged:
                note(log, "sent", stream=url.rpartition("/")[2], frame=frame)


def main(video: str, url: str, first_frame: str, log: str, sound: str = "") -> None:
    signal.signal(signal.SIGUSR1, lambda *_: _DAMAGING.set())
    signal.signal(signal.SIGUSR2, lambda *_: _DAMAGING.clear())
    with av.open(video) as source:
        demuxed = (packet for packet in source.demux() if packet.size)
        reel = [(frame, bytes(packet), packet.is_keyframe) for frame, packet in enumerate(demuxed)]
        packets = itertools.islice(itertools.cycle(reel), int(first_frame), None)
        while True:
            with suppress(av.FFmpegError):
                publish(
                    url,
                    source.streams.video[0],
                    packets,
                    Path(log),
                    Path(sound).read_bytes() if sound else b"",
                )
            time.sleep(0.25)


if __name__ == "__main__":
    main(*sys.argv[1:])
