from itertools import dropwhile

import pytest

from filterd.gate.forecast import forecast
from filterd.gate.plan import Target
from filterd.ingest.address import Address
from filterd.ingest.source import Source
from tests.support.numbered import Clip


@pytest.mark.parametrize(
    ("fields", "target", "expected"),
    [
        ({}, Target(), "copy"),
        ({"kind": "hevc-open"}, Target(), "copy"),
        ({"kind": "h264-open"}, Target(), "open GOPs"),
        ({"kind": "h264-refresh"}, Target(), "intra-refresh"),
        ({"kind": "h264-interlaced"}, Target(), "interlaced"),
        ({"kind": "mpeg2"}, Target(), "its codec is mpeg2video"),
        ({"gop": 500, "frames": 170}, Target(), "more than 5 s apart"),
        ({}, Target(max_height=64), "max_height"),
        ({}, Target(b_frames=False), "B-frames"),
    ],
)
def test_it_names_the_cause(fields, target, expected, tmp_path):
    clip = Clip(**{"frames": 70, "size": (160, 96), **fields})
    with Source(Address.of(clip.write(tmp_path / "in.ts"))) as source:
        chunks = dropwhile(lambda chunk: not chunk.pictures, source.chunks())
        assert expected in forecast(chunks, target)
