from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from filterd.analysis.genre_tracker import GenreModels, GenreTracker
from filterd.analysis.sampler import Frame, Sampler, track
from filterd.classify.genre_tree import load_genre_models
from filterd.classify.model_files import SHIPPED
from filterd.core.events import Genre, Shot, Verdict
from filterd.inference.hub import load_embedder
from tests.support.engines import NOON, run
from tests.support.footage import cat, pictures, scenery
from tests.support.genre_footage import pan, scene
from tests.support.siglip import HeldRequests, WarmIsFire, engine_with

BASIC = GenreModels(load_genre_models(None, with_embedding=False, with_scenes=False))


def of(kind, events):
    return [event for event in events if isinstance(event, kind)]


@given(st.lists(st.integers(1, 50), min_size=1, max_size=4), st.sampled_from([0.3, 2, 10, 30]))
@settings(derandomize=True, deadline=None, max_examples=25)
def test_events_tile_the_stream_and_come_in_time(lengths, fps):
    frames = [frame for seed, length in enumerate(lengths) for frame in pan(seed, length)][: int(40 * fps)]
    tracker = GenreTracker(BASIC)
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
    events = of(Shot, track(pictures(frames), GenreTracker(BASIC)))
    assert [(shot.start, shot.end) for shot in events] == [(0, 1), (1, pytest.approx(2))]


def test_while_paused_there_are_shots_alone():
    tracker = GenreTracker(BASIC)
    tracker.paused = True
    events = list(track(pictures(pan(1, 30) + pan(2, 30)), tracker))
    assert events == [Shot(0, 1, "start"), Shot(1, pytest.approx(2), "cut")]


def test_the_model_without_siglip_needs_under_one_embedding_a_second(monkeypatch):
    [model], embedder, seen = load_genre_models(None, True, with_scenes=False), load_embedder(None), []
    embed = embedder.embed
    monkeypatch.setattr(embedder, "embed", lambda rgb: seen.append(rgb) or embed(rgb))
    genres = of(Genre, track(pictures(pan(1, 108), 10), GenreTracker(GenreModels([model], embedder))))
    assert len(genres) == 3
    assert 3 <= len(seen) <= 10
    assert all(set(genre.path) <= model.genres and 0 < genre.confidence <= 1 for genre in genres)


def test_a_scene_that_returns_needs_no_new_vector():
    frames = ([scenery(0)] * 20 + [cat()] * 20) * 3
    run(engine_with(siglip := WarmIsFire(), {}).analyzer("p"), pictures(frames, 10))
    assert len(siglip.sides) == 2


def test_vectors_are_rationed_unless_a_rule_depends_on_them(monkeypatch):
    monkeypatch.setattr("filterd.analysis.scenes._ALIKE", 2)
    frames, asked = ([scenery(0)] * 10 + [cat()] * 10) * 5, []
    for policy in ({}, {"block": ["genre:news"]}):
        events = run(engine_with(siglip := WarmIsFire(), policy).analyzer("p"), pictures(frames, 10))
        asked.append((len(of(Genre, events)), len(siglip.sides)))
    assert asked == [(10, 5), (10, 10)]


@pytest.mark.parametrize("answers", [True, False])
def test_a_late_vector_is_waited_for_within_the_delay_and_events_keep_their_order(answers):
    requests, events = HeldRequests(WarmIsFire()), []
    analyzer = engine_with(requests, {"block": ["genre:news"]}).analyzer("p")
    for number, picture in enumerate(pictures([scenery(0)] * 20 + [cat()] * 50, 10)):
        events += (each for each in analyzer.feed(picture, NOON) if isinstance(each, Genre | Shot))
        assert picture.position_s - analyzer.judge.judged_until <= 4.6
        if number == 26:
            assert (events, len(requests.held)) == ([], 1)
            if answers:
                requests.answer()
        if number == 27:
            assert bool(events) == answers
    assert [type(each) for each in events] == [Genre, Shot, Genre]


def test_without_siglip_the_shipped_trees_go_on_and_a_users_own_leaves_video_unjudged():
    (siglip := WarmIsFire()).works = False
    for models, reason in (({}, "clean"), ({"genre": SHIPPED / "genre"}, "unjudged")):
        analyzer = engine_with(siglip, {"block": ["genre:news"]}, models=models).analyzer("p")
        assert [each.reason for each in of(Verdict, run(analyzer, pictures([cat()] * 10, 10)))] == [reason]
