import pytest

from filterd.classify.ad_breaks import AdBreaks, BreakSigns
from filterd.classify.genre_tree import GenreModel, GenreNode, GenreReading

TREE = GenreModel(GenreNode("", None, (GenreNode("commercial", "commercial"), GenreNode("news", "news"))))
NONE = BreakSigns()


def shares(*stretches, tree=TREE):
    """The probability of a break in each stretch of 3 s, given its picture's probability and its signs."""
    breaks = AdBreaks(tree)
    weighed = [
        breaks.weigh(GenreReading({"commercial": share, "news": 1 - share}, {}), 3 * n, 3 * n + 3, signs)
        for n, (share, signs) in enumerate(stretches)
    ]
    assert all(sum(each.probabilities.values()) == pytest.approx(1) for each in weighed)
    return [each.probabilities["commercial"] for each in weighed]


def test_one_shot_like_an_advert_makes_no_break_and_several_do():
    found = shares(*[(0.02, NONE)] * 5, *[(0.97, NONE)] * 6)
    assert found[5] < 0.5 < 0.8 < found[-1]


def test_a_logo_keeps_fast_cuts_a_programme_and_its_going_helps_an_advert():
    assert shares((0.9, BreakSigns(logo=True)))[0] < 0.3
    assert shares((0.4, BreakSigns(logo=False)))[0] > 0.7


def test_a_separator_alone_makes_no_break_but_forgets_the_programme():
    programme = [(0.02, NONE)] * 5
    assert shares(*programme, (0.03, BreakSigns(separated=True)))[-1] < 0.3
    assert shares(*programme, (0.8, BreakSigns(separated=True)))[-1] > 0.8


def test_a_tree_without_adverts_is_left_alone():
    assert shares((0.0, BreakSigns(cued=True)), tree=GenreModel(GenreNode("", "news"))) == [0]
