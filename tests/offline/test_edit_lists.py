import os
import random
from itertools import pairwise

import pytest

from filterd.core.errors import FilterdError
from filterd.core.events import Summary
from filterd.offline.edit_lists import EditList, ListState
from filterd.offline.tally import _merged


@pytest.fixture
def film(tmp_path):
    (path := tmp_path / "film.mkv").write_bytes(b"film")
    return path


def summary(blocked=((1.0, 2.0),), muted=()):
    return Summary(60, "block", blocked, None, (), muted=muted)


@pytest.mark.parametrize("seed", range(20))
def test_edits_cover_every_span_and_never_touch(film, seed):
    rng = random.Random(seed)
    blocked, muted = (
        _merged((start := rng.randrange(300) / 10, start + rng.uniform(0.1, 2)) for _ in range(8))
        for _ in "ab"
    )
    (made := EditList(film, "")).write(summary(blocked, muted))
    comment, *lines = made.path.read_text().splitlines()
    edits = [tuple(map(float, line.split())) for line in lines]
    assert (comment.split()[0], len(comment.split())) == ("##", 2)
    assert all(one[0] < one[1] < other[0] for one, other in pairwise(edits))
    for spans, actions in ((blocked, (0,)), (muted, (0, 1))):
        for at_s in (rng.uniform(*span) for span in spans for _ in range(20)):
            assert any(
                start - 0.001 <= at_s <= end + 0.001 and action in actions for start, end, action in edits
            )


def test_a_list_is_due_again_when_its_film_or_its_policy_changes(film):
    EditList(film, "a").write(summary())
    assert [EditList(film, policy).state for policy in "ab"] == [ListState.DONE, ListState.DUE]
    os.utime(film, (0, 0))
    assert EditList(film, "a").state is ListState.DUE


@pytest.mark.parametrize("whose", ["a stranger's", "changed", "another film's", "a broken link"])
def test_a_list_that_is_not_ours_is_never_overwritten(film, whose):
    path, twin = film.with_suffix(".edl"), film.with_suffix(".mp4")
    twin.touch()
    if whose == "a broken link":
        path.symlink_to("nowhere")
    elif whose != "a stranger's":
        EditList(twin if whose == "another film's" else film, "old").write(summary())
    if whose in ("a stranger's", "changed"):
        with path.open("a") as file:
            file.write("5 6 0\n")
    before = path.lstat()
    with pytest.raises(FilterdError, match="left as it is"):
        EditList(film, "new").write(summary())
    assert path.lstat().st_ino == before.st_ino
