"""Pictures over the limit are refused with less memory than one of them would take."""

import asyncio
import os
import re
import resource
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import pytest

from filterd.core.errors import SourceError
from filterd.ingest.address import Address
from filterd.ingest.source import Source
from filterd.ingest.webrtc.session import WebrtcSession
from tests.faults.cameras import huge_keys
from tests.support.camera import Camera, encode, encoder_for, too_large_key
from tests.support.footage import scenery
from tests.support.publisher import Publisher

REFUSAL = "a picture is larger than the limit of 8192x4352"


def read(url):
    with Source(Address.of(url)) as source:
        return sum(len(chunk.pictures) for chunk in source.chunks())


async def receive(codec):
    session = WebrtcSession()
    with Publisher(codec=codec) as publisher:
        publisher.accept(await session.answer(publisher.offer()))
        try:
            async for _ in session.frames(30):
                publisher.too_large = True
        finally:
            await session.close()


def print_refusals(*sources):
    """In a process of its own. Each source is a URL, or a codec to receive over WebRTC."""
    mapped = int(re.search(r"VmSize:\s+(\d+)", Path("/proc/self/status").read_text())[1]) << 10
    resource.setrlimit(resource.RLIMIT_AS, (mapped + (300 << 20),) * 2)
    for source in sources:
        try:
            print(read(source) if "/" in source else asyncio.run(receive(source)))
        except SourceError as error:
            print(error)


def growing(path, codec, small_frames):
    """So many small pictures, and then a huge one."""
    encoder = encoder_for(codec, (320, 180))
    frames = [encode(encoder, scenery(index), index, index == 0) for index in range(small_frames)]
    with av.open(path, "w") as container:
        stream = container.add_mux_stream(codec.lower(), rate=10, width=320, height=180)
        for index, data in enumerate([*frames, too_large_key(codec)]):
            packet = av.Packet(data)
            packet.stream, packet.time_base, packet.pts, packet.dts = stream, Fraction(1, 10), index, index
            packet.is_keyframe = index in (0, small_frames)
            container.mux(packet)
    return path


def test_huge_pictures_are_refused_under_a_memory_cap(tmp_path, request):
    forms = [("H264", "mp4"), ("H264", "ts"), ("H264", "flv"), ("VP8", "webm")]
    files = [growing(tmp_path / f"{n}.{suffix}", codec, n) for codec, suffix in forms for n in (0, 20)]
    with Camera(key_every=1, spoil=huge_keys) as camera:
        sources = [*map(str, files), camera.url, "H264", "VP8"]
        code = f"from tests.faults.test_limits import print_refusals; print_refusals(*{sources})"
        causes = subprocess.check_output(
            [sys.executable, "-c", code],
            cwd=request.config.rootpath,
            env=os.environ | {"MALLOC_ARENA_MAX": "1"},  # each arena reserves 64 MB of addresses
            text=True,
        )
    assert causes.splitlines() == [REFUSAL] * len(sources)


def test_the_limit_is_where_it_is_said_to_be(tmp_path):
    def clip(width):
        encoder, path = encoder_for("H264", (width, 4352)), tmp_path / f"{width}.h264"
        frame = av.VideoFrame(width, 4352, "yuv420p")
        for plane in frame.planes:
            plane.update(bytes(plane.buffer_size))
        path.write_bytes(b"".join(map(bytes, encoder.encode(frame))))
        return path

    assert read(clip(8192)) == 1
    with pytest.raises(SourceError, match=REFUSAL):
        read(clip(8208))
