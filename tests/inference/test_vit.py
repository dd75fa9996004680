import json

import pytest
from skimage import data

from filterd.core.errors import ModelError
from filterd.core.events import Verdict
from filterd.inference.classifier_files import load_classifier
from filterd.inference.whole_frame import ClassifierSettings
from tests.support.engines import engine, run
from tests.support.footage import pictures

VIT = "google/vit-base-patch16-224"
CATS = ["Egyptian cat", "tabby, tabby cat", "tiger cat"]


def test_a_vit_needs_only_its_name_on_the_hub():
    judge = engine(detector={"nudenet": False, "classifiers": [{"hub": VIT, "explicit": CATS}]})

    def verdict(picture):
        (said,) = (e for e in run(judge.analyzer("default"), pictures([picture])) if isinstance(e, Verdict))
        return said

    cat = verdict(data.chelsea())
    assert (cat.reason, cat.model) == ("explicit", VIT)
    assert cat.label in CATS
    assert cat.score > 0.95
    assert verdict(data.coffee()).verdict == "allow"


@pytest.mark.parametrize(
    ("config", "problem"),
    [
        ({"model_type": "resnet"}, "does not describe a ViT classifier: model_type"),
        (
            {"model_type": "vit", "id2label": {"0": "normal", "1": "nsfw"}},
            "no label 'NSFW'; its first are 'normal', 'nsfw'",
        ),
        ({"model_type": "vit", "id2label": {"0": "normal", "1": "NSFW"}}, "cannot read"),
    ],
)
def test_a_folder_that_is_not_what_it_should_be_is_named(config, problem, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "preprocessor_config.json").write_text("{}")
    (tmp_path / "model.safetensors").write_bytes(b"damaged")
    with pytest.raises(ModelError, match=problem):
        load_classifier(ClassifierSettings(path=tmp_path, explicit=["NSFW"]), None)
