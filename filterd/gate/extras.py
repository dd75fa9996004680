"""Copies what a file has besides its tracks: tags, chapters and fonts."""

import re

from av.container import OutputContainer
from av.stream import AttachmentStream, Disposition

from filterd.gate.side_tracks import name_of
from filterd.ingest.av_values import tags_of
from filterd.ingest.source import Source

# They describe the old file, or can hold a picture.
_DROPPED_TAGS = re.compile(
    r"(?i)encoder|duration|major_brand|minor_version|compatible_brands|.*(picture|cover|thumb).*"
)
_FONT_STARTS = (b"\0\1\0\0", b"OTTO", b"true", b"ttcf", b"wOFF", b"wOF2", b"%!PS-AdobeFont", b"\x80\x01")


def copy_extras(source: Source, output: OutputContainer) -> list[str]:
    """Copies tags, chapters and fonts to the output, and returns notes on what is left out.

    Call it after the source's first picture, and before any packet is written.
    """
    container, kind = source.demuxer.first.container, output.format.name
    left_out = []
    tags = {
        key: text for key, text in tags_of(container.metadata).items() if not _DROPPED_TAGS.fullmatch(key)
    }
    output.metadata.update(tags)
    chapters = container.chapters()
    if kind == "mpegts":
        if chapters:
            left_out.append(f"{len(chapters)} chapter(s), which the output cannot carry")
    else:
        for chapter in chapters:
            shift = round(source.origin_s / (chapter["time_base"] or 1))
            chapter["start"], chapter["end"] = (
                max(chapter["start"] - shift, 0),
                max(chapter["end"] - shift, 0),
            )
        output.set_chapters(chapters)
    for stream in container.streams:
        if isinstance(stream, AttachmentStream):
            name = f"the attachment {stream.name!r}"
            if kind != "matroska":
                left_out.append(f"{name}, which the output cannot carry")
            elif (data := stream.data).startswith(_FONT_STARTS):
                output.add_attachment(stream.name or "font", stream.mimetype or "font/ttf", data)
            else:
                left_out.append(f"{name}, which is no font and is not judged")
        elif stream.disposition & Disposition.attached_pic:
            left_out.append(f"the cover in {name_of(stream)}, which is not judged")
        elif stream.type in ("data", "unknown") and not (chapters and stream.name == "bin_data"):
            left_out.append(f"data track {stream.index}, which is not judged")
    return left_out
