"""The shipped topic model, with the real SigLIP."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import yaml
from skimage import data

from filterd.classify.model_files import SHIPPED
from filterd.classify.topics import KIND, Topic, load_topic_model
from filterd.core.picture import resize
from filterd.inference.own_siglip import OwnSigLip

MODEL = load_topic_model()


@cache
def photos():
    siglip = OwnSigLip(None)
    return {name: siglip.encode(resize(getattr(data, name)(), 224, 224)) for name in ("chelsea", "coffee")}


def found(topic):
    matcher = MODEL.matcher(topic, pytest.fail)
    return [name for name, vector in photos().items() if matcher.score(vector) >= 0.5]


def test_a_topic_finds_its_photo_and_no_built_in_one_does():
    assert found(Topic("pets", ("a cat", "a dog"))) == ["chelsea"]
    assert found(Topic("drinks", ("a cup of coffee",))) == ["coffee"]
    assert [found(topic) for topic in MODEL.built_in] == [[]] * 6


def test_what_is_unlike_a_topic_does_not_count():
    assert found(Topic("pets", ("a kitten", "a cup of coffee"))) == ["chelsea", "coffee"]
    assert found(Topic("pets", ("a kitten", "a cup of coffee"), unlike=("a cat",))) == ["coffee"]


def test_a_bank_that_often_shows_the_topic_does_not_hide_it():
    cats = np.tile(photos()["chelsea"], (40, 1))
    starts = np.append(MODEL.clip_starts, len(MODEL.bank) + np.arange(40))
    crowded = replace(MODEL, bank=np.vstack([MODEL.bank, cats]), clip_starts=starts)
    assert crowded.matcher(Topic("cats", ("a cat",)), pytest.fail).score(photos()["chelsea"]) > 0.8


def test_the_model_was_made_from_its_descriptions():
    given = yaml.safe_load((SHIPPED / KIND / "descriptions.yaml").read_text())
    topics = {t.name: {"describe": list(t.describe), "unlike": list(t.unlike)} for t in MODEL.built_in}
    assert topics == given["built_in"]
    assert set(given["everyday"]) <= set(MODEL.vectors)
