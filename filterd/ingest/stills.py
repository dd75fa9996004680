"""Reads still and animated pictures as a viewer sees them: whole, upright, and on a background."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

import numpy as np
from PIL import Image, ImageOps

from filterd.core.errors import SourceError
from filterd.core.picture import ArrayPicture

MAX_PICTURE_BYTES = 256 << 20
MAX_PIXELS = 120_000_000
ICON_SIDE = 64
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "ICO")
_ANIMATED = ("PNG", "GIF", "WEBP", "AVIF")
_HEADER_IN_PYTHON = ("JPEG", "PNG", "GIF")
_KEPT_SIDE = 960  # the detector's view, enlarged as far as black borders can make it
_MAX_ASPECT = 3
_MAX_WINDOWS = 32
_MAX_JPEG_STILLS = 8  # more JPEGs in a row are MJPEG
_FRAME_S = 0.04
_BACKGROUND = (128, 128, 128)  # on which both dark and light drawings show
_JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")
_VIDEO_START = re.compile(rb"(?<=\x00\x00\x00[\x10-\x40])ftyp")

PictureSequence = Iterator[ArrayPicture]


def picture_sequences(data: bytes) -> Iterator[PictureSequence]:
    """Yields each page, still or animation in a file, to be judged apart.

    Read each before drawing the next.
    """
    with _reading():
        if data.startswith(b"\xff\xd8"):
            jpegs = list(_jpegs(data[: _video_offset(data)]))
            if len(jpegs) > _MAX_JPEG_STILLS:
                yield _animation(map(_opened, jpegs))
            for jpeg in jpegs[:1] if len(jpegs) > _MAX_JPEG_STILLS else jpegs:
                yield from _still(_opened(jpeg))
            return
        image = _opened(data)
        if getattr(image, "is_animated", False) and image.format in _ANIMATED:
            yield _animation(_frames(image))
        else:
            for page in _frames(image):
                yield from _still(page)


def film_in(data: bytes) -> bytes | None:
    """Returns the MP4 that follows the picture in a motion photo."""
    return None if (offset := _video_offset(data)) is None else data[offset:]


def size_of(data: bytes) -> tuple[tuple[int, int], str] | None:
    """Returns the size as shown and Pillow's name for the format, or None if its header cannot be read."""
    with suppress(SourceError), _reading():
        image = _opened(data)
        turned = image.getexif().get(0x0112, 1) > 4 if image.format != "PNG" else False
        return (image.height, image.width) if turned else image.size, image.format or ""
    return None


def is_icon(data: bytes, decoders: bool = True) -> bool:
    """Returns whether the data is one picture, too small to examine.

    Without `decoders`, only Python code looks at it.
    """
    with suppress(SourceError), _reading():
        image = _opened(data, _FORMATS if decoders else _HEADER_IN_PYTHON)
        if max(image.size) > ICON_SIDE:
            return False
        if image.format in ("TIFF", "HEIF", "MPO") or data.count(b"\xff\xd8\xff") > 2:
            return False
        return film_in(data) is None and (image.format != "JPEG" or len(list(_jpegs(data))) == 1)
    return False


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except SourceError:
        raise
    except Image.DecompressionBombError:
        raise _too_large() from None
    except Exception:  # Pillow's readers fail in many ways
        raise SourceError("it is a damaged picture, or one of an unknown kind") from None


@cache
def _set_up_pillow() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False, decode_threads=1)
    warnings.filterwarnings("ignore", module=r"PIL\.")


def _opened(data: bytes, formats: tuple[str, ...] = _FORMATS) -> Image.Image:
    _set_up_pillow()
    return Image.open(io.BytesIO(data), formats=formats)


def _too_large() -> SourceError:
    return SourceError(f"a picture is larger than the limit of {MAX_PIXELS // 1_000_000} megapixels")


def _frames(image: Image.Image) -> Iterator[Image.Image]:
    for number in range(getattr(image, "n_frames", 1)):
        image.seek(number)
        yield image


def _still(image: Image.Image) -> Iterator[PictureSequence]:
    """Yields a still picture as a sequence of one.

    A long strip, such as a comic, would shrink to nothing, so it is also judged window by window.
    """
    shorter, longer = sorted(image.size)
    count = (
        min(longer // shorter, _MAX_WINDOWS)
        if longer > _MAX_ASPECT * shorter > _MAX_ASPECT * ICON_SIDE
        else 0
    )
    pixels = _pixels(image, _KEPT_SIDE * max(count // 2, 1))
    yield iter([ArrayPicture(0.0, pixels, _FRAME_S)])
    axis = int(pixels.shape[1] > pixels.shape[0])
    step = pixels.shape[axis] / max(count, 1)
    for number in range(count - 1):
        window = np.take(pixels, range(int(number * step), int((number + 2) * step)), axis)
        yield iter([ArrayPicture(0.0, window, _FRAME_S)])


def _animation(frames: Iterator[Image.Image]) -> PictureSequence:
    position_s = 0.0
    with _reading():
        for frame in frames:
            pixels = _pixels(frame, _KEPT_SIDE)
            stated_s = frame.info.get("duration", 1000 * _FRAME_S) / 1000
            duration_s = stated_s if stated_s > 0.01 else 0.1  # as browsers show it
            yield ArrayPicture(position_s, pixels, duration_s)
            position_s += duration_s


def _pixels(image: Image.Image, longer_side: int) -> np.ndarray:
    if image.width * image.height > MAX_PIXELS:
        raise _too_large()
    scale = max(max(image.size) / longer_side, 1)
    image.draft("RGB", (max(int(image.width / scale), 1), max(int(image.height / scale), 1)))
    shown = ImageOps.exif_transpose(image)
    if shown.mode.startswith(("I", "F")):  # converting would clip these at 255
        levels = np.asarray(shown, np.float32)
        shown = Image.fromarray(
            (levels * (255 / max(float(levels.max()), 1e-6))).clip(0, 255).astype(np.uint8)
        )
    shown = shown.convert("RGBA" if shown.has_transparency_data else "RGB")
    shown = shown.reduce(max(max(shown.size) // longer_side, 1))
    if shown.mode == "RGBA":
        shown = Image.alpha_composite(Image.new("RGBA", shown.size, _BACKGROUND), shown).convert("RGB")
    return np.asarray(shown)


def _jpegs(data: bytes) -> Iterator[bytes]:
    """Yields the first JPEG and each that follows it.

    Those are the frames of MJPEG, or a photo's further views and gain maps.
    """
    start = 0
    while start >= 0:
        place, has_scan = start + 2, False
        while (marker := _JPEG_MARKER.search(data, place)) and marker[0] not in (b"\xff\xd8", b"\xff\xd9"):
            if not has_scan and data[place : marker.start()].strip(b"\xff\0") and start:
                break  # these bytes began like a JPEG by chance
            has_scan |= marker[0] == b"\xff\xda"
            place = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
        end = len(data) if marker is None else marker.end() if marker[0] == b"\xff\xd9" else marker.start()
        if has_scan or not start:
            yield data[start:end]
        start = data.find(b"\xff\xd8\xff", end if has_scan else start + 2)


def _video_offset(data: bytes) -> int | None:
    found = _VIDEO_START.search(data, 16)
    return found.start() - 4 if found and data.find(b"moov", found.end()) > 0 else None
