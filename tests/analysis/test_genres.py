from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from filterd.analysis.genres import GenreTracker
from filterd.analysis.sampler import Frame, Sampler, track
from filterd.classify.genre_tree import load_genre_model
from filterd.core.events import Genre, Shot
from filterd.inference.hub import load_embedder
from tests.support.footage import pictures
from tests.support.genre_footage import pan, scene

BASIC = load_genre_model(None, with_embedding=False)


def of(kind, events):
    return [event for event in events if isinstance(event, kind)]


@given(st.lists(st.integers(1, 50), min_size=1, max_size=4), st.sampled_from([0.3, 2, 10, 30]))
@settings(derandomize=True, deadline=None, max_examples=25)
def test_events_tile_the_stream_and_come_in_time(lengths, fps):
    frames = [frame for seed, length in enumerate(lengths) for frame in pan(seed, length)][: int(40 * fps)]
    tracker = GenreTracker(BASIC, None)
    sampler, events, decided = Sampler(), [], 0.0
    for picture in pictures(frames, fps):
        events += tracker.step(sampler.sample(Frame(picture)))
        assert max(decided, picture.position_s - 4.6) <= tracker.decided_until <= picture.position_s
        decided = tracker.decided_until
        assert decided == max((event.end for event in of(Genre, events)), default=0)
    events += tracker.finish(len(frames) / fps)
    for kind in (Genre, Shot):
        tiles = of(kind, events)
        assert (tiles[0].start, tiles[-1].end) == (0, len(frames) / fps)
        assert all(a.start < a.end == b.start for a, b in pairwise(tiles))
    assert {shot.start for shot in of(Shot, events)} <= {genre.start for genre in of(Genre, events)}


def test_a_change_of_aspect_starts_a_shot():
    frames = [scene(1)] * 30 + [scene(2, 120, 90)] * 30
    events = list(track(pictures(frames), GenreTracker(None, None)))
    assert [(shot.start, shot.end) for shot in events] == [(0, 1), (1, pytest.approx(2))]


def test_while_paused_there_are_shots_alone():
    tracker = GenreTracker(BASIC, None)
    tracker.paused = True
    events = list(track(pictures(pan(1, 30) + pan(2, 30)), tracker))
    assert events == [Shot(0, 1, "start"), Shot(1, pytest.approx(2), "cut")]


def test_the_shipped_model_needs_under_one_embedding_a_second(monkeypatch):
    model, embedder, seen = load_genre_model(None, with_embedding=True), load_embedder(None), []
    embed = embedder.embed
    monkeypatch.setattr(embedder, "embed", lambda rgb: seen.append(rgb) or embed(rgb))
    genres = of(Genre, track(pictures(pan(1, 108), 10), GenreTracker(model, embedder)))
    assert len(genres) == 3
    assert 3 <= len(seen) <= 10
    assert all(set(genre.path) <= model.genres and 0 < genre.confidence <= 1 for genre in genres)
