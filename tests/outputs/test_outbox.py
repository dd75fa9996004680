from hypothesis import given, settings
from hypothesis import strategies as st

from filterd.outputs.outbox import Outbox


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["verdict", "genre"]), max_size=30), st.integers(1, 10))
def test_it_is_bounded_and_ordered_and_loses_verdicts_last(kinds, capacity):
    outbox = Outbox(capacity)
    losses = sum(not outbox.add({"type": kind}) for kind in kinds)
    kept = [number for number, _ in outbox.oldest(100)]
    verdicts = [number for number, kind in enumerate(kinds, 1) if kind == "verdict"]
    assert kept == sorted(kept)
    assert len(kept) == len(kinds) - losses == min(len(kinds), capacity)
    assert set(verdicts[-capacity:]) <= set(kept)
    outbox.confirm(5)
    assert [number for number, _ in outbox.oldest(100)] == [number for number in kept if number > 5]
