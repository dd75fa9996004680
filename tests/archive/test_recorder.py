import random

import cv2
import numpy as np
import pytest

from filterd.archive.recorder import ShotRecorder
from filterd.config import ArchiveSettings
from tests.support.engines import FACE_LABELS, NOON, faces_engine, run
from tests.support.footage import face, pictures, with_faces
from tests.support.siglip import WarmIsFire, engine_with


def record(seconds, faces=(), thumbnails=True, lost_at=None, **settings):
    analyzer = faces_engine().analyzer("faces")
    recorder = ShotRecorder(analyzer, ArchiveSettings(**settings), thumbnails)
    shots, looks = [], []

    def take(events):
        archive_batch = recorder.take(events)
        assert all(shot.end_s <= analyzer.judge.judged_until for shot in archive_batch.shots)
        shots.extend(archive_batch.shots)
        looks.extend(archive_batch.looks)

    for picture in pictures(with_faces(seconds, faces, fps=10), fps=10):
        if lost_at and lost_at <= picture.position_s < lost_at + 1:
            take(analyzer.interrupt())
        else:
            take(analyzer.feed(picture, NOON))
    take(analyzer.finish())
    return shots, looks, analyzer


@pytest.mark.parametrize("seed", range(4))
def test_nothing_is_kept_of_a_span_that_a_block_covers_or_reaches_back_over(seed):
    # The first face comes just after a stretch has ended, so that its block reaches back into that one.
    start = random.Random(seed).uniform(4, 8) if seed else 7.3
    shots, looks, analyzer = record(14, [(start, start + 0.5)])
    assert shots[0].start_s == 0
    assert shots[-1].end_s == pytest.approx(14)
    for shot in shots:
        assert not any(map(analyzer.judge.reason_at, np.arange(shot.start_s, shot.end_s - 0.002, 0.01)))
        kept = cv2.imdecode(np.frombuffer(shot.jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
        assert np.abs(cv2.resize(kept, (320, 180)).astype(int) - face()).mean() > 30
    strongest = max(looks, key=lambda look: look.score)
    assert strongest.label.startswith("FACE")
    assert start - 0.1 <= strongest.position_s <= start + 0.6


def test_a_long_shot_comes_in_pieces_that_stop_at_lost_pictures():
    shots, *_ = record(16, lost_at=13)
    spans = [(round(shot.start_s, 1), round(shot.end_s, 1), len(shot.frames)) for shot in shots]
    assert spans == [(0, 10.8, 54), (10.8, 12.9, 11), (14, 16, 10)]


def test_only_what_is_asked_for_is_kept():
    [shot], *_ = record(1, thumbnails=False, sketches=False)
    assert (shot.jpeg, shot.frames) == (None, None)
    shots, looks, _ = record(1, shots=False)
    assert not shots
    assert looks


@pytest.mark.parametrize("part", ["likeness", "skin_share", "_jpeg"])
def test_a_fault_in_it_costs_the_analysis_nothing_and_is_told(monkeypatch, part):
    monkeypatch.setattr(f"filterd.archive.recorder.{part}", lambda *_: 1 / 0)
    analyzer = faces_engine().analyzer("faces")
    recorder = ShotRecorder(analyzer, ArchiveSettings(), thumbnails=True)
    archive_batch = recorder.take(run(analyzer, pictures(with_faces(7, [(6, 7)], fps=10), fps=10)))
    assert "ZeroDivisionError" in archive_batch.failure
    assert analyzer.judge.reason_at(6.5).startswith("FACE")


def test_an_allowed_shot_never_keeps_the_vector_of_a_blocked_picture(monkeypatch):
    monkeypatch.setattr("filterd.analysis.scenes._ALIKE", -1)  # so the hills share the face's vector
    scenes = []
    for faces in ([], [(0, 2)]):
        analyzer = engine_with(WarmIsFire(), {"block": FACE_LABELS}).analyzer("p")
        recorder = ShotRecorder(analyzer, ArchiveSettings(), False)
        events = run(analyzer, pictures(with_faces(9, faces, fps=10), fps=10))
        scenes.append({shot.scene is not None for shot in recorder.take(events).shots})
    assert scenes == [{True}, {False}]
