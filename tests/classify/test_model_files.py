import hashlib
import json

import numpy as np
import pytest

from filterd.classify.model_files import ModelFiles, load_model, save_model
from filterd.core.errors import ModelError

MODEL = ModelFiles("genre", 3, {"names": ["a"]}, {"weights": np.arange(4)})


@pytest.fixture
def folder(tmp_path):
    save_model(tmp_path, MODEL, "# Card")
    return tmp_path


def test_a_model_comes_back_as_saved(folder):
    files = load_model(folder, "genre", 3, lambda files: files)
    assert (files.settings, files.arrays["weights"].tolist()) == (MODEL.settings, [0, 1, 2, 3])
    assert sorted(path.name for path in folder.iterdir()) == ["README.md", "model.json", "model.npz"]


@pytest.mark.parametrize(
    ("kind", "version", "cause"),
    [
        ("obscenity", 3, "kind genre, not obscenity"),
        ("genre", 4, "train it again"),
        ("genre", 3, "'bias' is missing"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(folder, kind, version, cause):
    with pytest.raises(ModelError, match=cause):
        load_model(folder, kind, version, lambda files: files.arrays["bias"])


@pytest.mark.parametrize("name", ["model.json", "model.npz"])
def test_a_cut_file_is_damage(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:40])
    with pytest.raises(ModelError, match="damaged"):
        load_model(folder, "genre", 3, repr)


def test_pickled_arrays_are_never_loaded(folder):
    np.savez(folder / "model.npz", weights=np.array([{}], object))
    checksum = hashlib.sha256((folder / "model.npz").read_bytes()).hexdigest()
    description = json.loads((folder / "model.json").read_text()) | {"arrays_sha256": checksum}
    (folder / "model.json").write_text(json.dumps(description))
    with pytest.raises(ModelError, match="allow_pickle"):
        load_model(folder, "genre", 3, repr)


def test_saving_spares_somebody_elses_readme(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(ModelError, match="another folder"):
        save_model(tmp_path, MODEL, "# Card")
    assert (tmp_path / "README.md").read_text() == "mine"
