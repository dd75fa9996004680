from itertools import dropwhile

import pytest

from filterd.gate.forecast import forecast
from filterd.gate.plan import OutputFormat
from filterd.ingest.address import Address
from filterd.ingest.source import Source
from tests.support.numbered import Clip


@pytest.mark.parametrize(
    ("fields", "output_format", "expected"),
    [
        ({}, OutputFormat(), "copy"),
        ({"kind": "hevc-open"}, OutputFormat(), "copy"),
        ({"kind": "h264-open"}, OutputFormat(), "open GOPs"),
        ({"kind": "h264-refresh"}, OutputFormat(), "intra-refresh"),
        ({"kind": "h264-interlaced"}, OutputFormat(), "interlaced"),
        ({"kind": "mpeg2"}, OutputFormat(), "its codec is mpeg2video"),
        ({"gop": 500, "frames": 170}, OutputFormat(), "more than 5 s apart"),
        ({}, OutputFormat(max_height=64), "max_height"),
        ({}, OutputFormat(b_frames=False), "B-frames"),
    ],
)
def test_it_names_the_cause(fields, output_format, expected, tmp_path):
    clip = Clip(**{"frames": 70, "size": (160, 96), **fields})
    with Source(Address.of(clip.write(tmp_path / "in.ts"))) as source:
        chunks = dropwhile(lambda chunk: not chunk.pictures, source.chunks())
        assert expected in forecast(chunks, output_format)
