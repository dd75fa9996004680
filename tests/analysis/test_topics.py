"""Topics in the engine. A stand-in for SigLIP takes warm colours for a fire."""

import random
from datetime import timedelta

import numpy as np
import pytest

from filterd.core.errors import ConfigError, ModelError
from filterd.core.events import Verdict
from filterd.engine import Engine, EngineSettings
from filterd.inference.siglip import TRAINED_SIDE_PX
from tests.support.engines import NOON, run
from tests.support.footage import cat, pictures, scenery, write_video
from tests.support.gating import broadcast, gated
from tests.support.numbered import numbers, stamped, watch
from tests.support.siglip import HeldRequests, WarmIsFire, engine_with

FIRE = {"block": ["topic:fire"]}


def film(*parts):
    """Tenths of a second of hills, then of the warm cat, and so on by turns."""
    return [cat() if turn % 2 else scenery(0) for turn, count in enumerate(parts) for _ in range(count)]


def verdicts(events):
    return [(each.reason, round(each.since, 1)) for each in events if isinstance(each, Verdict)]


def test_a_shot_is_blocked_from_its_cut_to_the_next():
    events = run(engine_with(WarmIsFire(), FIRE).analyzer("p"), pictures(film(40, 10, 30), 10))
    assert verdicts(events) == [("clean", 0), ("topic:fire", 4), ("clean", 5)]
    block = next(each for each in events if isinstance(each, Verdict) and each.verdict == "block")
    assert (block.label, block.model, block.threshold) == ("fire", "topic", 0.5)


@pytest.mark.parametrize("seed", range(4))
def test_no_frame_of_a_second_long_shot_passes_the_gate_even_between_dissolves(seed, tmp_path):
    lead, shares = random.Random(seed).randint(12, 45), np.linspace(0, 1, 2 + 3 * seed)[1:-1]
    blend = [(scenery(0) * (1 - share) + cat() * share).astype(np.uint8) for share in shares]
    frames = [*film(lead), *blend, *film(0, 10), *blend[::-1], *film(40)]
    path = write_video(tmp_path / "in.mp4", [stamped(each, n) for n, each in enumerate(frames)], fps=10)
    shown = set(numbers(watch(broadcast(gated(path, engine_with(WarmIsFire(), FIRE).analyzer("p"))))))
    assert shown.isdisjoint(range(lead + len(blend), lead + len(blend) + 10))
    assert len(frames) - 1 in shown


def test_a_still_shot_is_examined_seldom_and_genre_shares_its_vector():
    run(engine_with(siglip := WarmIsFire(), FIRE).analyzer("p"), pictures(film(125), 10))
    assert siglip.sides == [TRAINED_SIDE_PX] * 2


def test_a_topic_costs_nothing_until_a_policy_names_it():
    engine = engine_with(
        siglip := WarmIsFire(), {}, topics={"cats": {"describe": "a cat"}}, models={"scenes": False}
    )
    run(engine.analyzer("p"), pictures(film(10, 10), 10))
    assert (siglip.sides, "model" in vars(engine.models.topics)) == ([], False)


def test_video_without_an_answer_is_unjudged_until_the_model_is_back():
    analyzer, events = engine_with(siglip := WarmIsFire(), FIRE).analyzer("p"), []
    for picture in pictures(film(80), 10):
        siglip.works = picture.position_s > 3
        events += analyzer.feed(picture, NOON)
    (first, _), (second, since_s) = verdicts(events)
    assert (first, second) == ("unjudged", "clean")
    assert 2.5 < since_s < 3.6


def test_no_picture_is_sent_while_a_topics_words_cannot_be_read():
    def no_text_tower(_):
        raise ModelError("it is being fetched")

    (siglip := WarmIsFire()).encode_text = no_text_tower
    topics, models = {"new": {"describe": "words that no cache has"}}, {"scenes": False}
    analyzer = engine_with(siglip, {"block": ["topic:new"]}, topics=topics, models=models).analyzer("p")
    assert (verdicts(run(analyzer, pictures(film(30), 10))), siglip.sides) == ([("unjudged", 0)], [])


def test_an_open_question_holds_video_back_and_one_that_expires_is_never_allowed():
    requests = HeldRequests(WarmIsFire())
    analyzer, events = engine_with(requests, FIRE, models={"scenes": False}).analyzer("p"), []
    for picture in pictures(film(40, 10, 40), 10):
        events += analyzer.feed(picture, NOON)
        if picture.position_s < 3:
            requests.answer()
        assert picture.position_s - analyzer.judge.judged_until <= analyzer.judge.policy.delay_s
        assert analyzer.judge.judged_until <= 4 or analyzer.judge.reason_at(4.5)
    assert verdicts(events) == [("clean", 0), ("unjudged", 4)]


def test_a_scheduled_topic_is_blocked_only_within_its_hours():
    policy = {"rules": [{"block": ["topic:fire"], "from": "12:01", "to": "12:02"}], "timezone": "UTC"}
    analyzer, events = engine_with(WarmIsFire(), policy).analyzer("p", genres=False), []
    for picture in pictures(film(0, 80), 2):
        events += analyzer.feed(picture, NOON + timedelta(seconds=5 * picture.position_s))
    assert [reason for reason, _ in verdicts(events)] == ["clean", "topic:fire", "clean"]
    assert not analyzer.judge.retracted


def test_a_topic_that_is_added_to_a_running_stream_is_examined_at_once():
    engine = engine_with(WarmIsFire(), {})
    changed = EngineSettings.model_validate(
        {"topics": {"Hot": {"describe": ["flames"]}}, "policies": {"p": {"block": ["topic:HOT"]}}}
    )
    analyzer, events = engine.analyzer("p"), []
    for number, picture in enumerate(pictures(film(0, 50), 10)):
        if number == 30:
            analyzer.judge.change_policy(Engine(changed, engine.models).policy("p"))
        events += analyzer.feed(picture, NOON)
    assert verdicts(events) == [("clean", 0), ("topic:hot", 3)]


def test_an_unknown_topic_and_a_missing_model_are_named(tmp_path):
    with pytest.raises(ConfigError, match=r"there is no topic:gun;.* gambling, guns"):
        engine_with(WarmIsFire(), {"block": ["topic:gun"]}).policy("p")
    with pytest.raises(ModelError, match="filterd models fetch"):
        engine_with(WarmIsFire(), FIRE, models={"dir": tmp_path}).policy("p")


def test_a_standing_block_goes_on_under_each_policy_that_names_its_topic():
    policies = {"p": FIRE, "both": {"block": ["topic:fire", "topic:guns"]}, "guns": {"block": ["topic:guns"]}}
    engine = engine_with(WarmIsFire(), FIRE, policies=policies | {"again": FIRE})
    analyzer, changes = engine.analyzer("p", genres=False), {10: "again", 20: "both", 30: "guns", 40: "both"}
    for number, picture in enumerate(pictures(film(0, 50), 2)):
        if number in changes:
            analyzer.judge.change_policy(engine.policy(changes[number]).without_genres())
        analyzer.feed(picture, NOON)
    assert [n for n in range(44) if not analyzer.judge.reason_at(n / 2)] == [*range(30, 40)]
