"""Photos and animations are judged as a viewer sees them."""

from functools import partial

import av
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from filterd.engine import Engine, EngineSettings
from filterd.ingest.address import Address
from filterd.offline.scan import scan_media
from tests.support.daemon import FACES
from tests.support.footage import face, scenery
from tests.support.numbered import Clip
from tests.support.photos import ANIMATIONS, STILLS, animation, photo, picture


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    engine = Engine(EngineSettings.model_validate({"policies": FACES}))
    path = tmp_path_factory.mktemp("pictures") / "picture"

    def scanned(data):
        path.write_bytes(data)
        *_, summary = scan_media(Address.of(path), partial(engine.analyzer, "faces"))
        return summary.error or summary.verdict

    return scanned


@pytest.mark.parametrize(
    ("make", "form"), [*((photo, form) for form in STILLS), *((animation, form) for form in ANIMATIONS)]
)
def test_each_format_is_read_to_its_end(scan, make, form):
    assert (scan(make(form, False)), scan(make(form, True))) == ("allow", "block")


def test_a_tiled_heic_is_judged_whole(scan, monkeypatch, tmp_path):
    monkeypatch.setattr(pillow_heif.options, "GRID_TILE_SIZE", 128)
    (tmp_path / "a.heic").write_bytes(
        data := photo("HEIF", True, (1024, 768), enc_params={"preset": "ultrafast"})
    )
    with av.open(tmp_path / "a.heic") as container:
        assert len(container.streams.video) == 48
    assert scan(data) == "block"


@pytest.mark.parametrize("form", ["TIFF", "MPO", "HEIF"])
def test_a_second_page_counts(scan, form):
    assert [scan(picture(form, scenery(0), page)) for page in (scenery(9), face())] == ["allow", "block"]


@pytest.mark.parametrize("form", ["JPEG", "HEIF"])
def test_the_video_in_a_motion_photo_counts(scan, form, tmp_path):
    films = [
        Clip(10, inserts, fps=10).write(tmp_path / "a.mp4").read_bytes() for inserts in ((), (range(4, 6),))
    ]
    boxed = [(len(film) + 8).to_bytes(4) + b"mpvd" + film if form == "HEIF" else film for film in films]
    assert [scan(photo(form, False) + film) for film in boxed] == ["allow", "block"]


def test_a_photo_is_turned_upright(scan):
    exif = Image.Exif()
    exif[0x0112] = 3
    assert scan(picture("JPEG", np.rot90(face(), 2), exif=exif)) == "block"


def test_a_damaged_picture_is_not_allowed(scan):
    assert "damaged" in scan(photo("PNG", True)[:3000])
