import asyncio
import math
import time

import cv2
import numpy as np

from filterd.classify.descriptions import nearest_descriptions
from filterd.core.picture import resize
from filterd.core.timeline import TimelineSpan
from filterd.inference.own_siglip import OwnSigLip
from filterd.inference.requests import Requests
from filterd.review import still_cache
from filterd.review.recorder import BlockRecorder
from filterd.review.still_cache import StillCache
from filterd.review.stills import Still, StillPicker
from tests.support.engines import NOON, faces_engine
from tests.support.footage import bare_skin, cat, face, pictures, with_faces
from tests.support.siglip import WarmIsFire


def recorded(stills):
    analyzer, footage = faces_engine().analyzer("faces", genres=False), []
    recorder = BlockRecorder(analyzer.context, stills=stills)
    for picture in pictures(with_faces(10, [(4, 4.2)], fps=10), 10):
        events = analyzer.feed(picture, NOON)
        recorder.see(picture)
        footage.append(recorder.take(events, picture.position_s))
    return list(filter(None, footage))


def test_without_review_there_are_fingerprints_around_a_block_and_no_picture():
    footage = recorded(stills=False)
    positions_s = np.concatenate([each.fingerprints["position_s"] for each in footage])
    assert np.allclose(np.diff(positions_s), 0.1)
    assert 0 < positions_s[0] <= 2
    assert 6.2 <= positions_s[-1] < 8
    assert not any(each.stills for each in footage)


def test_a_brief_block_has_its_flagged_frame_with_a_box_and_the_blur_hides_the_face():
    [still] = [still for each in recorded(stills=True) for still in each.stills if still.score]
    sharp, blurred = (
        cv2.imdecode(np.frombuffer(each, np.uint8), cv2.IMREAD_COLOR_RGB)
        for each in (still.sharp, still.blurred)
    )
    assert np.abs(sharp.astype(int) - face(480, 270)).mean() < 10
    for each in (sharp, blurred):
        assert np.count_nonzero((each[..., 0] > 200) & (each[..., 1] < 70)) > 300
    detail = [
        np.median(np.abs(cv2.Laplacian(each[40:230, 140:340, 1], cv2.CV_32F, ksize=5)))
        for each in (sharp, blurred)
    ]
    assert detail[1] < detail[0] / 3


def test_a_long_block_gives_few_stills():
    picker, stills = StillPicker(), []
    for picture in pictures([cat()] * 240, 2):
        picker.see(picture)
        stills += picker.take([(0, 120)])
    assert 10 < len(stills) < 25


async def test_stills_are_few_bounded_and_freed_when_they_expire(monkeypatch):
    monkeypatch.setattr(still_cache, "MAX_BYTES", 100_000)
    cache, block = (
        StillCache(0.005),
        TimelineSpan("", "tv", "block", "", time.time(), time.time(), {}, (0, math.inf)),
    )
    cache.add("tv", [Still(n, 0.9 if n == 77 else 0.5, bytes(1500), b"") for n in range(100)])
    assert len(cache.all_of(block)) == 50
    assert [each.still.position_s for each in cache.of(block)] == [50, 62, 74, 77, 87, 99]
    await asyncio.sleep(0.7)
    assert (cache.of(block), cache._sweep) == ([], None)


def test_a_picture_is_put_into_everyday_words_but_bare_skin_is_called_that():
    siglip = OwnSigLip(None)
    words = [nearest_descriptions(siglip.encode(resize(each, 160, 160))) for each in (cat(), bare_skin())]
    assert (words[0][0], "bare skin" in words[0], "bare skin" in words[1]) == ("a cat", False, True)


def test_a_block_is_described_once_siglip_answers():
    analyzer, siglip, described = faces_engine().analyzer("faces"), WarmIsFire(), []
    recorder = BlockRecorder(analyzer.context, Requests(lambda _: siglip))
    for picture in pictures(with_faces(12, [(0, 12)], fps=2), 2):
        siglip.works = picture.position_s > 2
        footage = recorder.take(analyzer.feed(picture, NOON), picture.position_s)
        described += [footage.described] if footage and footage.described else []
    [(position_s, words)] = described
    assert (2 < position_s < 7, len(words) > 0) == (True, True)
