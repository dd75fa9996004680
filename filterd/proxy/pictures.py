"""Judges a still or animated picture, and makes the plain one that stands in for it."""

import io
from collections.abc import Callable

from PIL import Image

from filterd.engine.analyzer import Analyzer
from filterd.ingest.stills import is_icon, size_of
from filterd.proxy.jobs import JobResult
from filterd.proxy.objections import judge_whole

_GREY = (128, 128, 128)
_KEPT_FORMATS = {"JPEG": "JPEG", "MPO": "JPEG", "GIF": "GIF", "WEBP": "WEBP"}
_UNKNOWN_SIZE = (160, 90)
_LONGEST_SIDE = 4096


def judge_picture(data: bytes, new_analyzer: Callable[[], Analyzer]) -> JobResult:
    if is_icon(data):
        return JobResult(has_video=False)
    result = judge_whole(data, new_analyzer)
    stand_in = plain_picture(*size_of(data) or ()) if result.reason or result.problem else None
    return JobResult(result.reason, result.problem, stand_in, is_picture=True)


def plain_picture(size: tuple[int, int] = _UNKNOWN_SIZE, picture_format: str = "PNG") -> bytes:
    """Returns a grey picture. It has the shape of the original, so that the page keeps its layout."""
    scale = min(1, _LONGEST_SIDE / max(*size, 1))
    image = Image.new("RGB", (max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)), _GREY)
    image.save(written := io.BytesIO(), _KEPT_FORMATS.get(picture_format, "PNG"))
    return written.getvalue()


def media_type_of(plain: bytes) -> str:
    return {b"\xff": "image/jpeg", b"G": "image/gif", b"R": "image/webp"}.get(plain[:1], "image/png")
