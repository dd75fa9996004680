import resource
import signal
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from filterd.mqtt import spool
from filterd.mqtt.outbox import Outbox

KINDS = {
    "genre": {"type": "genre"},
    "unjudged": {"type": "verdict", "verdict": "block", "reason": "unjudged"},
    "block": {"type": "verdict", "verdict": "block", "reason": "explicit"},
}


def numbers(outbox):
    return [number for number, _ in outbox.oldest(1000)]


def filled(folder, count):
    outbox = Outbox(100, folder)
    for _ in range(count):
        outbox.add(KINDS["block"])
    return outbox


def restarted(outbox, folder, capacity=100):
    """Closing writes nothing, so this is the same as a kill."""
    outbox.spool.close()
    return Outbox(capacity, folder)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.sampled_from(list(KINDS)), max_size=30), st.integers(1, 10))
def test_it_is_bounded_and_ordered_and_loses_blocks_of_content_last(kinds, capacity):
    with TemporaryDirectory() as folder:
        outbox = Outbox(capacity, Path(folder))
        losses = sum(not outbox.add(KINDS[kind]) for kind in kinds)
        kept = numbers(outbox)
        by_worth = sorted(range(1, len(kinds) + 1), key=lambda n: list(KINDS).index(kinds[n - 1]))
        assert kept == sorted(by_worth[-capacity:])
        assert len(kept) == len(kinds) - losses
        outbox.confirm(5)
        assert numbers(outbox) == [number for number in kept if number > 5]
        outbox.spool.close()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.sampled_from([*KINDS, "confirm", "restart"]), min_size=10, max_size=40), st.integers(1, 6))
def test_a_restart_changes_nothing_and_the_file_is_bounded(steps, capacity):
    with TemporaryDirectory() as name:
        folder = Path(name)
        outbox = Outbox(capacity, folder)
        for step in [*steps, "restart"]:
            if step in KINDS:
                outbox.add(KINDS[step])
            elif step == "restart":
                before, outbox = outbox.oldest(100), restarted(outbox, folder, capacity)
                assert outbox.oldest(100) == before
            elif outbox:
                outbox.confirm(numbers(outbox)[0])
            assert (len((folder / "outbox").read_text().splitlines()) if outbox else 0) <= 2 * capacity
        outbox.spool.close()


@pytest.mark.parametrize(
    ("damage", "left"),
    [
        (lambda text: text[:-20], [1, 2]),
        (lambda text: text.replace(b"block", b"allow", 1), [2, 3]),
        (lambda text: text + bytes(3 << 20), [1, 2, 3]),
        (lambda text: b"\xff\n{}\n" + text, [1, 2, 3]),
    ],
)
def test_damage_costs_only_the_lines_that_it_hits(tmp_path, caplog, damage, left):
    outbox, file = filled(tmp_path, 3), tmp_path / "outbox"
    assert file.stat().st_mode & 0o077 == 0
    file.write_bytes(damaged := damage(file.read_bytes()))
    outbox = restarted(outbox, tmp_path)
    assert "damaged" in caplog.text
    assert (tmp_path / "outbox.unread").read_bytes() == damaged
    outbox.add(KINDS["block"])
    assert numbers(restarted(outbox, tmp_path)) == [*left, left[-1] + 1]


def test_a_file_of_another_version_is_set_aside(tmp_path, monkeypatch):
    outbox = filled(tmp_path, 3)
    monkeypatch.setattr(spool, "FORMAT", 11)
    assert not restarted(outbox, tmp_path)
    assert len((tmp_path / "outbox.unread").read_text().splitlines()) == 3


@contextmanager
def files_limited_to(size):
    handler, limits = signal.signal(signal.SIGXFSZ, signal.SIG_IGN), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_full_disk_loses_nothing_and_is_caught_up_with(tmp_path, caplog):
    with files_limited_to(250):
        outbox = filled(tmp_path, 9)
        outbox.mend()
    assert caplog.text.count("will not survive a restart") == 1
    outbox.mend()
    assert numbers(restarted(outbox, tmp_path)) == list(range(1, 10))


def test_it_works_without_a_folder(tmp_path, caplog):
    (tmp_path / "file").touch()
    assert numbers(filled(tmp_path / "file/state", 2)) == [1, 2]
    assert "Not a directory" in caplog.text


def test_a_second_daemon_leaves_the_file_alone(tmp_path, caplog):
    first, second = filled(tmp_path, 3), filled(tmp_path, 1)
    second.confirm(1)
    assert "another filterd" in caplog.text
    assert numbers(restarted(first, tmp_path)) == [1, 2, 3]
