import asyncio
from contextlib import closing
from dataclasses import replace

import pytest

from filterd.archive.recorder import Notes
from filterd.archive.store_thread import Desk
from filterd.archive.writer import Journal
from filterd.config import ArchiveSettings, Config
from filterd.core.events import Shot, Status
from filterd.daemon.archiving import archiving
from filterd.features.search.outline import outline
from filterd.state.streams import Board
from tests.support.archives import counts, shot
from tests.support.scenes import Scene


@pytest.fixture
async def parts(tmp_path):
    with closing(Desk(tmp_path)) as desk:
        board = Board()
        board.listeners.append(journal := Journal(ArchiveSettings(), desk, board))
        board.add("tv", "default", "block")
        yield journal, board, desk


async def test_what_a_full_disk_refused_is_written_once_there_is_room(parts):
    journal, _, desk = parts
    await desk.do(lambda store: store.db.execute("PRAGMA max_page_count = 1"))
    journal.note("tv", Notes((), (shot(jpeg=bytes(100_000)),)))
    await journal.flush()
    assert "disk is full" in journal.error
    await journal.flush()  # the limit went with the failed connection
    assert journal.error is None
    assert await desk.do(lambda store: counts(store, "pictures", "events")) == [1, 2]


async def test_a_damaged_file_is_left_alone_and_the_backlog_is_bounded(parts, tmp_path):
    journal, board, _ = parts
    (tmp_path / "archive.sqlite").write_bytes(b"damaged" * 1000)
    for _ in range(10_000):
        board.publish("tv", Shot(0, 1, "cut"))
    await journal.flush()
    assert "not a database" in journal.error
    assert journal.dropped == 3
    assert (tmp_path / "archive.sqlite").read_bytes() == b"damaged" * 1000


async def test_no_shot_is_kept_from_under_an_adults_block(parts):
    journal, board, desk = parts
    board.force("tv", ("block", "override"))
    board.update("tv", Status("live"), 10)
    journal.note("tv", Notes((), (shot(start_s=1),)))
    board.force("tv", None)
    journal.note("tv", Notes((), (shot(start_s=9), shot(start_s=11))))
    await journal.flush()
    assert await desk.do(lambda store: store.db.execute("SELECT start FROM shots").fetchall()) == [(11,)]


async def test_erasing_takes_what_still_waits_too(parts):
    journal, _, desk = parts
    await journal.flush()
    journal.note("tv", Notes((), (shot(),)))
    assert await journal.erase("tv") == 3
    await journal.flush()
    assert await desk.do(lambda store: counts(store, "shots", "events", "spans")) == [0, 0, 0]


async def test_a_shots_outline_follows_it_from_the_idle_helper(tmp_path):
    board = Board()
    async with archiving(Config(state_dir=tmp_path), board) as archive:
        board.add("tv", "default", "block")
        archive.journal.note("tv", Notes((), (replace(shot(), film=Scene().film()),)))
        while await archive.read(lambda store: counts(store, "outlines")) != [1]:
            await asyncio.sleep(0.05)
        assert await archive.read(
            lambda store: store.db.execute("SELECT outline FROM outlines").fetchall()
        ) == [(outline(Scene().film()),)]


async def test_a_faulty_entry_is_reported_and_holds_up_no_other(parts):
    journal, _, desk = parts
    journal.note(
        "tv", Notes((), (replace(shot(), path={"not JSON"}), replace(shot(), likeness=None), shot()))
    )
    await journal.flush()
    journal.note("tv", Notes((), (shot(),)))
    await journal.flush()
    assert ("TypeError" in journal.error, journal.dropped) == (True, 2)
    assert await desk.do(lambda store: counts(store, "shots")) == [2]


async def test_writing_goes_on_after_a_fault_in_pruning(parts, monkeypatch):
    journal, _, desk = parts
    monkeypatch.setattr("filterd.archive.writer._WRITE_EVERY_S", 0.01)
    monkeypatch.setattr("filterd.archive.store.Store.prune", lambda *_: 1 / 0)
    running = asyncio.create_task(journal.run())
    while not journal.error:
        await asyncio.sleep(0.01)
    journal.note("tv", Notes((), (shot(),)))
    while await desk.do(lambda store: counts(store, "shots")) != [1]:
        assert not running.done()
    assert "ZeroDivisionError" in journal.error
    running.cancel()
