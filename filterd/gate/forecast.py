"""Tells beforehand whether a source will be copied or encoded again."""

from collections.abc import Iterable

from filterd.gate.nal import Bitstream
from filterd.gate.plan import OutputFormat, encoding_cause
from filterd.ingest.source import Chunk


def forecast(chunks: Iterable[Chunk], output: OutputFormat) -> str:
    """Returns "copy", or a phrase that says why the video will be encoded again.

    `chunks` begin with one that has a picture. They are read up to the next key picture.
    """
    bitstream, start_s = None, 0.0
    for chunk in chunks:
        if not (chunk.is_video and chunk.tracks):
            continue
        if bitstream is None:
            video = chunk.tracks.video
            if cause := encoding_cause(video, chunk.pictures[0], output):
                return f"re-encode, because {cause}"
            bitstream, start_s = Bitstream(video), chunk.pictures[0].position_s
        elif chunk.packet is not None and chunk.tracks.video is video:
            if chunk.position_s - start_s > output.key_gap_s:
                return (
                    f"re-encode in part, because its key frames are more than {output.key_gap_s:.0f} s apart"
                )
            if bitstream.read(chunk.packet)[1]:
                break
            if chunk.packet.is_keyframe:
                return "re-encode, because it has open GOPs or intra-refresh"
    return "copy"
