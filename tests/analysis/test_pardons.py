"""Pardons in the engine: the very footage passes, and nothing that resembles it."""

import math

import cv2
import numpy as np
import pytest

from filterd.analysis.pardons import Pardon, PardonMatcher, Pardons
from filterd.analysis.recent_frames import RecentFrames, fingerprints_of
from filterd.core.picture import resize
from filterd.ingest.source import read_pictures
from tests.support.engines import FACE_LABELS, faces_engine
from tests.support.footage import cat, face, pictures, scenery, write_video
from tests.support.pardons import blocked_positions, pardon_all
from tests.support.siglip import WarmIsFire, engine_with

FPS = 10


def swaying(picture, seconds, hz=0.4, reach=5):
    """One shot of somebody who moves a little. With another `hz` it is another shot of them."""
    shifts = (reach * math.sin(2 * math.pi * hz * number / FPS) for number in range(seconds * FPS))
    moves = (np.float32([[1, 0, shift], [0, 1, 0]]) for shift in shifts)
    return [cv2.warpAffine(picture, move, (320, 180), borderMode=cv2.BORDER_REPLICATE) for move in moves]


def pardon_of(frames, *lifts):
    recent = RecentFrames()
    for picture in pictures(frames, FPS):
        recent.add(picture.position_s, picture.thumb())
    return Pardon("", frozenset(lifts), fingerprints_of(recent.between(0, math.inf)))


def lifted(pardon, frames, fps=FPS):
    matcher = PardonMatcher()
    matcher.pardons = Pardons([pardon_of([scenery(0)], "other"), pardon])
    for picture in pictures(frames, fps):
        matcher.frames.add(picture.position_s, picture.thumb())
        yield "it" in matcher.lifted_at(picture.position_s)


ADVERT = swaying(face(), 3)
HILLS = [scenery(number) for number in range(FPS)]


@pytest.fixture(scope="module")
def pardons():
    return Pardons(
        pardon_all(faces_engine().analyzer("faces"), pictures(HILLS + ADVERT + HILLS, FPS), FACE_LABELS)
    )


def blocked(pictures, pardons):
    return blocked_positions(faces_engine().analyzer("faces", genres=False, pardons=pardons), pictures)


def test_it_passes_re_encoded_at_another_size_among_other_neighbours(tmp_path, pardons):
    frames = [resize(frame, 512, 288) for frame in [cat()] * 7 + ADVERT + [cat()] * 7]
    path = write_video(tmp_path / "again.mp4", frames, FPS, options={"crf": "30"})
    assert len(blocked(read_pictures(path), None)) >= len(ADVERT)
    assert blocked(read_pictures(path), pardons) == []


def test_another_shot_of_the_same_person_is_blocked_from_its_first_frame(pardons):
    other = HILLS + swaying(face(), 3, hz=0.9)
    assert {number / FPS for number in range(FPS, 4 * FPS)} <= set(blocked(pictures(other, FPS), pardons))


def test_what_follows_the_pardoned_footage_without_a_cut_is_blocked(pardons):
    longer = HILLS + ADVERT + swaying(face(), 3, hz=0.9)[6:]
    assert {number / FPS for number in range(4 * FPS, len(longer))} <= set(
        blocked(pictures(longer, FPS), pardons)
    )


@pytest.mark.parametrize("seed", range(8))
def test_a_small_picture_laid_over_it_anywhere_ends_the_pardon(seed):
    top, left = np.random.default_rng(seed).integers((180 - 36, 320 - 64))
    frames = [frame.copy() for frame in ADVERT]
    frames[20][top : top + 36, left : left + 64] = resize(cat(), 64, 36)
    assert list(lifted(pardon_of(ADVERT, "it"), frames))[:21] == [True] * 20 + [False]


def test_it_is_known_from_its_middle_and_at_another_frame_rate():
    assert all(lifted(pardon_of(ADVERT, "it"), [frame for frame in ADVERT[12:] for _ in range(3)], 3 * FPS))


def test_a_pardon_lifts_only_its_own_words():
    pardons = Pardons([pardon_of(ADVERT, "explicit", "topic:fire")])
    assert len(blocked(pictures(ADVERT, FPS), pardons)) == len(ADVERT)


def test_a_topic_is_lifted_for_the_footage_and_returns_with_a_look_alike():
    shot, engine = swaying(cat(), 3), engine_with(WarmIsFire(), {"block": ["topic:fire"]})
    pardons = Pardons(pardon_all(engine.analyzer("p"), pictures(HILLS + shot + HILLS, FPS), []))
    assert (
        blocked_positions(engine.analyzer("p", pardons=pardons), pictures(HILLS * 2 + shot + HILLS, FPS))
        == []
    )
    longer = pictures(shot + swaying(np.roll(cat(), 4, axis=0), 3)[6:], FPS)
    found = blocked_positions(engine.analyzer("p", pardons=pardons), longer)
    assert (2 < min(found) <= 3.5, max(found)) == (True, 5.3)


@pytest.mark.parametrize(
    ("allowed", "lifts", "passes"),
    [(["cricket"], "genre@p", True), (["cricket"], "genre@q", False), ([], "genre@p", False)],
)
def test_a_genre_is_lifted_under_its_own_policy_and_never_in_a_curfew(allowed, lifts, passes):
    shot, engine = swaying(cat(), 2), engine_with(WarmIsFire(), {"rules": [{"allow_only": allowed}]})
    analyzer = engine.analyzer("p", pardons=Pardons([pardon_of(shot, lifts)]))
    assert (blocked_positions(analyzer, pictures(shot, FPS)) == []) == passes
