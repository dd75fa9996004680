from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from filterd.analysis.genres import genre_finding
from filterd.analysis.observations import Finding, Rank
from filterd.core.events import Genre
from filterd.policy.rules import Rule, Rules

NOON = datetime(2025, 6, 2, 12, tzinfo=UTC)


def shot(*path, confidence=0.9):
    return genre_finding(Genre("cartoon", ("cartoon",), 0.9, 0.0, 1.0, path[-1], path, confidence))


def test_a_rule_acts_on_the_shot_and_not_on_the_programme():
    advert = shot("real", "not-sport", "commercial")
    assert Rules({"commercial"}, [], UTC).reason(advert, NOON) == "genre:commercial"
    assert Rules({"cartoon"}, [], UTC).reason(advert, NOON) is None


def test_any_node_of_the_path_matches():
    rules = Rules(set(), [Rule(block=["genre:Sport"])], UTC)
    assert rules.reason(shot("real", "sport", "tennis"), NOON) == "genre:sport"
    assert rules.reason(shot("real", "not-sport", "news"), NOON) is None


def test_only_cartoons_in_the_evening_of_a_named_zone():
    rule = Rule.model_validate({"allow_only": ["genre:cartoon"], "days": "sun-thu", "from": "19:00"})
    in_tokyo = Rules(set(), [rule], ZoneInfo("Asia/Tokyo"))
    assert in_tokyo.reason(shot("news"), NOON) == "genre:news"
    assert in_tokyo.reason(shot("cartoon"), NOON) is None
    assert Rules(set(), [rule], UTC).reason(shot("news"), NOON) is None


def test_allowing_a_genre_lifts_no_other_rule():
    rules = Rules({"genre:tennis"}, [Rule(allow_only=["genre:sport"])], None)
    assert rules.genres == {"genre:tennis", "genre:sport"}
    assert rules.reason(shot("sport", "tennis"), NOON) == "genre:tennis"
    assert rules.reason(shot("sport", "cricket"), NOON) is None


def test_a_genre_that_is_unsure_blocks_but_lifts_no_allow_only():
    unsure = shot("cartoon", confidence=0.7)
    assert Rules({"cartoon"}, [], UTC).reason(unsure, NOON) == "genre:cartoon"
    assert Rules((), [Rule(allow_only=["cartoon"])], UTC).reason(unsure, NOON) == "genre:other"
    assert Rules((), [Rule(allow_only=["cartoon", "other"])], UTC).reason(unsure, NOON) is None


def test_topics_and_genres_of_one_name_are_kept_apart():
    rules = Rules({"Topic:News"}, [Rule(allow_only=["cartoon", "news"])], UTC)
    assert rules.reason(Finding(Rank.TOPIC, "news"), NOON) == "topic:news"
    assert rules.reason(Finding(Rank.TOPIC, "guns"), NOON) is None
    assert rules.reason(shot("news"), NOON) is None


def test_an_empty_list_allows_nothing():
    assert Rules(set(), [Rule(allow_only=[])], UTC).reason(shot("cartoon"), NOON) == "genre:cartoon"


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"block": ["genre:news"], "allow_only": ["genre:cartoon"]},
        {"block": [{"genre": "news"}]},
        {"allow_only": ["topic:guns"]},
    ],
)
def test_an_unclear_rule_is_refused(fields):
    with pytest.raises(ValidationError):
        Rule.model_validate(fields)
