"""Still and animated pictures in each format, with and without the face."""

import io

import pillow_heif
from PIL import Image

from tests.support.footage import face, scenery

pillow_heif.register_heif_opener()
STILLS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "HEIF", "TIFF", "BMP")
ANIMATIONS = ("PNG", "GIF", "WEBP", "AVIF")


def picture(form, *frames, **options):
    first, *rest = map(Image.fromarray, frames)
    several = {"save_all": True, "append_images": rest, "duration": 100} if rest else {}
    first.save(written := io.BytesIO(), form, **several, **options)
    return written.getvalue()


def photo(form, shows_face, size=(320, 180), **options):
    return picture(form, face(*size) if shows_face else scenery(0, *size), **options)


def animation(form, shows_face):
    """The face is in one frame of nine."""
    return picture(form, *(face() if shows_face and n == 5 else scenery(n) for n in range(9)))
