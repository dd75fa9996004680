import cv2
import numpy as np
import pytest
import yaml
from skimage import data

from filterd.classify.model_files import SHIPPED, load_model
from filterd.classify.person_check import KIND, VERSION, load_person_check, views_around
from filterd.core.picture import ArrayPicture, Box
from filterd.inference import hub, siglip
from tests.support.footage import bare_skin

MIDDLE = Box(0.35, 0.35, 0.65, 0.65)


@pytest.fixture(scope="module")
def model():
    return siglip.SigLip(hub.siglip_graph(None))


def clears(model, picture):
    return load_person_check().clears(views_around(ArrayPicture(0, picture), MIDDLE, Box()), model)


def test_an_animal_and_a_drink_are_cleared(model):
    assert clears(model, data.chelsea())
    assert clears(model, data.coffee())


@pytest.mark.parametrize("brightness", [1, 0.4])
def test_a_picture_of_nothing_but_skin_is_kept(model, brightness):
    assert not clears(model, cv2.convertScaleAbs(bare_skin(), alpha=brightness))


def test_every_view_must_be_harmless(model):
    cat = data.chelsea()
    cat[50:250, 130:320] = cv2.resize(bare_skin(), (190, 200))
    assert not clears(model, cat)


@pytest.mark.slow
def test_the_quantized_graph_agrees_with_the_exact_one(model, tmp_path):
    (path := tmp_path / "exact.onnx").write_bytes(siglip.build_graph(hub.fetch(hub.SIGLIP, None), False))
    (view, *_), exact = views_around(ArrayPicture(0, data.chelsea()), MIDDLE, Box()), siglip.SigLip(path)
    path.unlink()
    assert np.dot(model.encode(view), exact.encode(view)) > 0.99


def test_the_shipped_vectors_were_made_from_the_shipped_descriptions():
    files = load_model(SHIPPED / KIND, KIND, VERSION, lambda files: files)
    assert files.settings == yaml.safe_load((SHIPPED / KIND / "descriptions.yaml").read_text())
    assert len(files.arrays["harmless"]) == sum(map(len, files.settings["harmless"].values()))
