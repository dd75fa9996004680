import math

import numpy as np
import pytest

from filterd.core.timeline import TimelineSpan
from filterd.features.fingerprint import FINGERPRINT
from filterd.review.pardon_store import PardonError, PardonStore
from filterd.review.pardoning import pardon_for

RECORDED = np.zeros(200, FINGERPRINT)
RECORDED["position_s"] = np.arange(200) / 10


def block(since_s, until_s, name="explicit"):
    return TimelineSpan("id", "tv", "block", name, 0, 1, {"policy": "p"}, (since_s, until_s))


@pytest.mark.parametrize(
    ("others", "reach_s"),
    [([], (6, 11.9)), ([(2, 7), (11, math.inf)], (7, 10.9)), ([(7, 9)], (8, 11.9)), ([(1, 15)], (8, 9.9))],
)
def test_a_pardon_reaches_around_its_block_but_into_no_other(others, reach_s):
    frames = pardon_for(block(8, 10), RECORDED, [block(*each) for each in others], []).frames
    assert tuple(frames["position_s"][[0, -1]]) == reach_s


def test_there_is_none_without_the_blocks_own_frames():
    assert pardon_for(block(21, 22), RECORDED, [], []) is None


@pytest.mark.parametrize(
    ("reason", "lifts"),
    [
        ("explicit", {"explicit", "BUTTOCKS_EXPOSED", "revealing", "FACE_MALE"}),
        ("revealing", {"revealing", "FACE_MALE"}),
        ("FACE_MALE", {"FACE_MALE"}),
        ("topic:fire", {"topic:fire"}),
        ("genre:news", {"genre@p"}),
    ],
)
def test_it_lifts_nothing_graver_than_what_was_reviewed(reason, lifts):
    words = ["explicit", "BUTTOCKS_EXPOSED", "revealing", "FACE_MALE", "topic:fire", "genre:news"]
    assert pardon_for(block(8, 10, reason), RECORDED, [], words).lifts == lifts


def test_reading_makes_no_file_and_leaves_a_damaged_one_alone(tmp_path):
    assert (PardonStore(tmp_path).load(), list(tmp_path.iterdir())) == ([], [])
    (path := tmp_path / "pardons.sqlite").write_bytes(b"damaged" * 1000)
    with pytest.raises(PardonError, match="not a database"):
        PardonStore(tmp_path).load()
    assert path.read_bytes() == b"damaged" * 1000
