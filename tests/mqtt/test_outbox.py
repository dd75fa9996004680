import asyncio
import json
import multiprocessing
import os
import resource
import shutil
import signal
import sqlite3
import threading
import zlib
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from filterd.mqtt import outbox_table
from filterd.mqtt.outbox import Outbox
from filterd.mqtt.outbox_table import OutboxTable

KINDS = {
    "genre": {"type": "genre"},
    "unjudged": {"type": "verdict", "verdict": "block", "reason": "unjudged"},
    "block": {"type": "verdict", "verdict": "block", "reason": "explicit"},
}


def block(since):
    return KINDS["block"] | {"since": since, "label": "x" * 200}


def events(outbox):
    return [event for _, event in outbox.oldest(1000)]


def numbers(outbox):
    return [number for number, _ in outbox.oldest(1000)]


def blocks(*sinces):
    return list(map(block, sinces))


def filled(folder, count):
    outbox = Outbox(1000, folder)
    for since in range(count):
        outbox.add(block(since))
    return outbox


def after_a_kill(folder, leaving_out=()):
    """The events that a daemon would find, were this one killed now."""
    with TemporaryDirectory() as copy:
        shutil.copytree(folder, copy, dirs_exist_ok=True, ignore=shutil.ignore_patterns(*leaving_out))
        return events(Outbox(1000, Path(copy)))


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir() if not path.name.endswith("-shm"))


def killed_in(job):
    """Runs a job that ends by killing its own process."""
    child = multiprocessing.get_context("fork").Process(target=job)
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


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


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.lists(st.sampled_from([*KINDS, "confirm", "sync", "stop"]), min_size=10, max_size=30),
    st.integers(1, 6),
)
def test_a_restart_or_a_kill_changes_nothing(steps, capacity):
    with TemporaryDirectory() as name:
        outbox = Outbox(capacity, folder := Path(name))
        for since, step in enumerate(steps):
            if step in KINDS:
                outbox.add(KINDS[step] | {"since": since})
            elif step == "sync":
                asyncio.run(outbox.sync())
            elif step == "stop":
                asyncio.run(outbox.close())
                before, outbox = events(outbox), Outbox(capacity, folder)
                assert (events(outbox), outbox.restored) == (before, bool(before))
            elif outbox:
                outbox.confirm(numbers(outbox)[0])
        assert after_a_kill(folder) == events(outbox)


def test_an_event_outlives_a_process_that_is_killed_as_soon_as_it_is_added(tmp_path):
    killed_in(lambda: die(filled(tmp_path, 3)))
    assert events(Outbox(10, tmp_path)) == blocks(0, 1, 2)


async def test_only_a_sync_writes_to_the_file_itself_and_it_leaves_nothing_in_the_log(tmp_path):
    outbox = filled(tmp_path, 1000)
    assert after_a_kill(tmp_path, leaving_out=["*-wal"]) == []
    await outbox.sync()
    assert after_a_kill(tmp_path, leaving_out=["*-wal"]) == events(outbox)


async def test_events_are_stored_while_a_sync_waits_for_the_disk(tmp_path, monkeypatch):
    outbox, disk = filled(tmp_path, 1), threading.Event()
    checkpoint = OutboxTable._checkpoint
    monkeypatch.setattr(OutboxTable, "_checkpoint", lambda *given: disk.wait(60) and checkpoint(*given))
    syncing = asyncio.create_task(outbox.sync())
    await asyncio.sleep(0)
    outbox.add(block(1))
    assert after_a_kill(tmp_path) == blocks(0, 1)
    disk.set()
    await syncing


async def test_confirmed_events_leave_no_trace_and_the_file_shrinks(tmp_path):
    outbox = filled(tmp_path, 500)
    await outbox.sync()
    outbox.confirm(499)
    await outbox.sync()
    assert on_disk(tmp_path).count(b'"since"') == 1
    assert len(on_disk(tmp_path)) < 20_000
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


async def test_the_log_is_bounded_though_events_never_pause(tmp_path, monkeypatch, caplog):
    outbox, loop = filled(tmp_path, 100), asyncio.get_running_loop()
    checkpoint = OutboxTable._checkpoint

    def overtaken(table, mode):
        async def add():
            outbox.add(block(len(outbox)))

        with closing(table._connect()) as reader:  # it keeps the new event out of this checkpoint
            if mode == "PASSIVE":
                reader.executescript("BEGIN; SELECT * FROM events")
            asyncio.run_coroutine_threadsafe(add(), loop).result()
            return checkpoint(table, mode)

    monkeypatch.setattr(OutboxTable, "_checkpoint", overtaken)
    monkeypatch.setattr(outbox_table, "_MAX_LOG_PAGES", 50)
    await outbox.sync()
    assert (tmp_path / "outbox.sqlite-wal").stat().st_size == 0
    assert after_a_kill(tmp_path) == blocks(*range(len(outbox)))
    assert not caplog.text


async def test_it_does_not_wait_for_a_file_that_is_locked_and_catches_up(tmp_path, caplog):
    outbox = filled(tmp_path, 1)
    with closing(sqlite3.connect(tmp_path / "outbox.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        outbox.add(block(1))
    outbox.add(block(2))
    assert after_a_kill(tmp_path) == blocks(0, 1, 2)
    assert not caplog.text


def without_page_of(text, file):
    start = file.index(text) // 4096 * 4096
    return file[:start] + bytes(4096) + file[start + 4096 :]


@pytest.mark.parametrize(
    ("damage", "most_lost"),
    [
        (lambda file: file.replace(b'"since": 50,', b'"since": 51,'), 1),
        (lambda file: file.replace(b'"since": 50,', b'"since": \xff0,'), 1),
        (lambda file: without_page_of(b'"since": 50,', file), 20),
        (lambda file: file[:-4096], 20),
        (lambda file: b"no database" + file, 100),
    ],
)
async def test_a_damaged_file_is_set_aside_and_what_can_be_read_is_kept(tmp_path, caplog, damage, most_lost):
    await filled(tmp_path, 100).close()
    file = tmp_path / "outbox.sqlite"
    file.write_bytes(damaged := damage(file.read_bytes()))
    outbox = Outbox(1000, tmp_path)
    assert len(caplog.records) == caplog.text.count("is damaged") == 1
    assert (tmp_path / "outbox.sqlite.unread").read_bytes() == damaged
    left = events(outbox)
    assert 1 <= 100 - len(left) <= most_lost
    assert left == [event for event in blocks(*range(100)) if event in left]
    outbox.add(block(100))
    assert after_a_kill(tmp_path) == [*left, block(100)]


async def test_a_file_of_a_newer_version_is_set_aside(tmp_path, caplog):
    await filled(tmp_path, 3).close()
    with closing(sqlite3.connect(tmp_path / "outbox.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    newer = (tmp_path / "outbox.sqlite").read_bytes()
    assert not Outbox(10, tmp_path)
    assert "of another version" in caplog.text
    assert (tmp_path / "outbox.sqlite.unread").read_bytes() == newer


@contextmanager
def files_limited_to(size):
    handler, limits = signal.signal(signal.SIGXFSZ, signal.SIG_IGN), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("full_at_the_start", [False, True])
async def test_a_full_disk_loses_nothing_and_is_caught_up_with(tmp_path, caplog, full_at_the_start):
    outbox = filled(tmp_path, 3)
    if full_at_the_start:
        await outbox.close()
    with files_limited_to(250):
        if full_at_the_start:
            outbox = Outbox(1000, tmp_path)
        for since in range(3, 9):
            outbox.add(block(since))
            await outbox.sync()
        outbox.confirm(1)
    assert len(caplog.records) == caplog.text.count("will not survive a restart") == 1
    await outbox.sync()
    assert after_a_kill(tmp_path) == events(outbox) == blocks(*range(1, 9))


async def test_it_works_without_a_folder_and_writes_a_file_that_has_gone_again(tmp_path, caplog):
    (tmp_path / "file").touch()
    outbox = filled(folder := tmp_path / "file/state", 2)
    assert numbers(outbox) == [1, 2]
    assert "Not a directory" in caplog.text
    (tmp_path / "file").unlink()
    await outbox.sync()
    shutil.rmtree(folder)
    for _ in ("notices", "writes"):
        await outbox.sync()
    assert after_a_kill(folder) == blocks(0, 1)


def write_format_1(folder):
    """Four events, of which the first is confirmed."""
    records = [{"number": 7 + since, "event": block(since)} for since in range(4)]
    records.insert(2, {"confirmed": 7})
    bodies = [f"1 {json.dumps(record)}".encode() for record in records]
    (folder / "outbox").write_bytes(b"".join(b"%08x %s\n" % (zlib.crc32(body), body) for body in bodies))
    (folder / "outbox.lock").touch()


@pytest.mark.parametrize("death", [None, (outbox_table, "_checksum"), (Path, "unlink")])
async def test_a_file_of_format_1_is_imported_once_even_if_the_first_try_dies(tmp_path, caplog, death):
    write_format_1(tmp_path)
    if death:
        killed_in(lambda: (setattr(*death, die), Outbox(10, tmp_path)))
    await Outbox(10, tmp_path).close()
    assert [path.name for path in tmp_path.iterdir()] == ["outbox.sqlite"]
    assert after_a_kill(tmp_path) == blocks(1, 2, 3)
    assert not caplog.text


def test_a_file_of_format_1_stays_until_its_events_are_stored(tmp_path):
    write_format_1(tmp_path)
    with files_limited_to(250):
        assert events(Outbox(10, tmp_path)) == blocks(1, 2, 3)
    assert after_a_kill(tmp_path) == blocks(1, 2, 3)


def test_damage_to_a_file_of_format_1_costs_only_the_lines_that_it_hits(tmp_path, caplog):
    write_format_1(tmp_path)
    file = tmp_path / "outbox"
    file.write_bytes(damaged := file.read_bytes().replace(b'"since": 2', b'"since": 9') + bytes(3 << 20))
    assert events(Outbox(10, tmp_path)) == after_a_kill(tmp_path) == blocks(1, 3)
    assert "is damaged" in caplog.text
    assert (tmp_path / "outbox.unread").read_bytes() == damaged
