import pytest
from pydantic import ValidationError

from filterd.classify.word_lists import WordList, entries_of
from filterd.policy.settings import PolicySettings

LISTED = WordList(entries_of(["darn", "shut up", "cry", "hate", "café", "list:profanity"]))


@pytest.mark.parametrize(
    ("text", "entry"),
    [
        ("DARN!", "darn"),
        ("darned", "darn"),
        ("darnin'", "darn"),
        ("darn\u2019s", "darn"),
        ("gosh-darn", "darn"),
        ("sh*t", "shit"),
        ("Shutting\nup, now", "shut up"),
        ("cried", "cry"),
        ("hating", "hate"),
        ("Cafe\u0301s", "café"),
        ("asses", "ass"),
        ("crapped", "crap"),
    ],
)
def test_a_word_is_found_in_its_forms(text, entry):
    assert [match.entry for match in LISTED.find(text)] == [entry]


def test_words_that_merely_hold_one_are_left_alone():
    text = (
        "Scunthorpe class assess hello he'll shell spices spiced title cocktail Dickens shut the door up hat*"
    )
    assert list(LISTED.find(text)) == []


def test_masking_keeps_all_else():
    assert LISTED.masked("Oh, shut  up! Darn class.") == "Oh, ****  **! **** class."


def test_a_policys_list_is_read_as_people_type_it():
    assert PolicySettings(mute="Darn,  shut   up, List: Profanity").mute == (
        "darn",
        "shut up",
        "list:profanity",
    )
    for given, problem in (
        ("list:rude", "no list 'rude'"),
        ("d*rn", "without stars"),
        ([{"list": "x"}], "no space"),
    ):
        with pytest.raises(ValidationError, match=problem):
            PolicySettings(mute=given)
