from filterd.core.network import Backoff


def test_waits_grow_to_their_bound_stay_there_and_start_again_after_a_good_connection():
    backoff = Backoff()
    waits_s = [backoff.after(0.1) for _ in range(5000)]
    assert waits_s[:5] == sorted(waits_s[:5])
    assert all(4 <= wait_s <= 5 for wait_s in waits_s[5:])
    assert backoff.after(60) <= 0.25
