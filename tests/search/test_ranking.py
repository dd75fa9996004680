import math
import random
from dataclasses import replace

import numpy as np
import pytest

from filterd.features.search.likeness import packed
from filterd.features.search.outline import outline
from filterd.search.example import ExampleQuery
from filterd.search.ranking import ShotSearch
from filterd.search.sketch import Sketch
from tests.support.archives import counts, likeness, shot
from tests.support.scenes import Scene


def streams(found):
    return [each["stream"] for each in found["shots"]]


@pytest.mark.parametrize(
    ("genres", "limit", "branches"),
    [
        ({"news": 0.97, "tennis": 0.03}, 5, ["news"]),
        ({"news": 0.4, "tennis": 0.6}, 5, ["tennis", "news"]),
        ({"news": 0.97, "tennis": 0.03}, 6, ["news", "tennis"]),
        ({"cricket": 1.0}, 5, ["cartoon", "news", "tennis"]),
    ],
)
def test_it_widens_when_unsure_or_short_of_shots(store, genres, limit, branches):
    for number, genre in enumerate(["cartoon", "news", "tennis"] * 5):
        store.add_shot(str(number), 0, shot(number, genre))
    found = ShotSearch().like(store, ExampleQuery(genres, likeness(1)), limit)
    assert (found["branches"], found["compared"], streams(found)[0]) == (branches, 5 * len(branches), "1")


def test_its_memory_follows_the_archive_through_additions_and_deletions(store):
    chance, search, present = random.Random(0), ShotSearch(), {}
    for step in range(12):
        for seed in range(1000 * step, 1000 * step + chance.choice([1, 30, 600])):
            store.add_shot(str(seed), 0, shot(seed, chance.choice(["news", "tennis"])))
            present[str(seed)] = np.frombuffer(likeness(seed), np.int8).astype(float)
        for name in chance.sample(sorted(present), chance.choice([0, 1, len(present) // 2])):
            store.forget(name)
            del present[name]
        query = np.frombuffer(likeness(99_999), np.int8).astype(float)
        nearest = sorted(present, key=lambda name: -query @ present[name] / np.linalg.norm(present[name]))
        found = search.like(store, ExampleQuery({}, likeness(99_999)), 3, sure=math.inf)
        assert (streams(found), found["compared"]) == (nearest[:3], len(present))


def test_more_like_this_leaves_the_shot_itself_out(store):
    for name, seed in (("it", 1), ("unlike", 2), ("twin", 1)):
        store.add_shot(name, 0, shot(seed))
    assert streams(ShotSearch().like_shot(store, 1, 5)) == ["twin", "unlike"]
    assert ShotSearch().like_shot(store, 4, 5) is None


@pytest.mark.parametrize(
    ("target", "other", "extras"),
    [
        ({"path": "left"}, {"path": "right"}, {}),
        ({"path": "hop"}, {"path": "right"}, {}),
        ({"shape": "tall"}, {"shape": "wide"}, {}),
        ({"background": "tower"}, {"background": "hill"}, {}),
        ({"tone": 0.95}, {"tone": 0.08}, {"match_tone": True}),
        ({"tone": 0.08}, {"tone": 0.95}, {"texture": [[(0, y / 70), (1, y / 70)] for y in range(70)]}),
        (
            {"tone": 0.95, "spots": 3},
            {"tone": 0.95, "spots": 1},
            {"texture": [[(0.5, 0.6)]] * 3, "count_patches": True, "match_tone": False},
        ),
    ],
)
def test_each_kind_of_stroke_tells_two_scenes_apart(store, target, other, extras):
    for name, changes in (("other", other), ("target", target)):
        store.add_shot(name, 0, shot())
        store.add_outline(name, 0, 0, outline(replace(Scene(), **changes).film()))
    sketch = Sketch(**Scene(**target).sketch().model_dump() | extras)
    first, second = ShotSearch().sketched(store, sketch, 2)["shots"]
    assert first["stream"] == "target"
    assert second["distance"] - first["distance"] > 0.03


def test_an_advert_is_found_by_what_it_shows(store):
    for name, seed, genre in (("advert", 1, "commercial"), ("news", 2, "news")):
        store.add_shot(name, 0, shot(seed, genre))
    assert streams(ShotSearch().like(store, ExampleQuery({"news": 1}, likeness(1)), 1)) == ["advert"]


def test_words_find_the_shots_that_have_a_scene_and_forgetting_takes_it_away(store):
    for name, scene in (("far", [1, 0]), ("none", None), ("near", [1, 9])):
        store.add_shot(name, 0, replace(shot(), scene=scene and packed(np.array(scene))))
    search, words = ShotSearch(), np.float32([0, 1])
    assert streams(search.described(store, words, 5)) == ["near", "far"]
    store.forget("near")
    assert (streams(search.described(store, words, 5)), counts(store, "scenes")) == (["far"], [1])
