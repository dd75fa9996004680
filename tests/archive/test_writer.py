import asyncio
from contextlib import closing
from dataclasses import replace

import pytest

from filterd.archive.recorder import ArchiveBatch
from filterd.archive.store_thread import StoreThread
from filterd.archive.writer import ArchiveWriter
from filterd.config import ArchiveSettings, Config
from filterd.core.events import Shot, Status
from filterd.daemon.archiving import archiving
from filterd.features.search.outline import outline
from filterd.state.streams import ForcedVerdict
from tests.support.archives import counts, shot
from tests.support.scenes import Scene
from tests.support.states import MeteredStates


@pytest.fixture
async def parts(tmp_path):
    with closing(StoreThread(tmp_path)) as store_thread:
        states = MeteredStates()
        states.bus.subscribe(archive_writer := ArchiveWriter(ArchiveSettings(), store_thread, states))
        states.judged_listeners.append(archive_writer.publish_judged)
        states.add("tv", "default", "block")
        yield archive_writer, states, store_thread


async def test_what_a_full_disk_refused_is_written_once_there_is_room(parts):
    archive_writer, _, store_thread = parts
    await store_thread.do(lambda store: store.db.execute("PRAGMA max_page_count = 1"))
    archive_writer.add_batch("tv", ArchiveBatch((), (shot(jpeg=bytes(100_000)),)))
    await archive_writer.flush()
    assert "disk is full" in archive_writer.error
    await archive_writer.flush()  # the limit went with the failed connection
    assert archive_writer.error is None
    assert await store_thread.do(lambda store: counts(store, "pictures", "events")) == [1, 2]


async def test_a_damaged_file_is_left_alone_and_the_backlog_is_bounded(parts, tmp_path):
    archive_writer, states, _ = parts
    (tmp_path / "archive.sqlite").write_bytes(b"damaged" * 1000)
    for _ in range(10_000):
        states.publish("tv", Shot(0, 1, "cut"))
    await archive_writer.flush()
    assert "not a database" in archive_writer.error
    assert archive_writer.dropped == 3
    assert (tmp_path / "archive.sqlite").read_bytes() == b"damaged" * 1000


async def test_no_shot_is_kept_from_under_an_adults_block(parts):
    archive_writer, states, store_thread = parts
    states.force("tv", ForcedVerdict("block", "override"))
    states.update("tv", Status("live"), 10)
    archive_writer.add_batch("tv", ArchiveBatch((), (shot(start_s=1),)))
    states.force("tv", None)
    archive_writer.add_batch("tv", ArchiveBatch((), (shot(start_s=9), shot(start_s=11))))
    await archive_writer.flush()
    assert await store_thread.do(lambda store: store.db.execute("SELECT start FROM shots").fetchall()) == [
        (11,)
    ]


async def test_erasing_takes_what_still_waits_too(parts):
    archive_writer, _, store_thread = parts
    await archive_writer.flush()
    archive_writer.add_batch("tv", ArchiveBatch((), (shot(),)))
    assert await archive_writer.erase("tv") == 3
    await archive_writer.flush()
    assert await store_thread.do(lambda store: counts(store, "shots", "events", "spans")) == [0, 0, 0]


async def test_a_shots_outline_follows_it_from_the_idle_job_process(tmp_path):
    states = MeteredStates()
    async with archiving(Config(state_dir=tmp_path), states) as archive:
        states.add("tv", "default", "block")
        archive.archive_writer.add_batch("tv", ArchiveBatch((), (replace(shot(), frames=Scene().film()),)))
        while await archive.read(lambda store: counts(store, "outlines")) != [1]:
            await asyncio.sleep(0.05)
        assert await archive.read(
            lambda store: store.db.execute("SELECT outline FROM outlines").fetchall()
        ) == [(outline(Scene().film()),)]


async def test_a_faulty_entry_is_reported_and_holds_up_no_other(parts):
    archive_writer, _, store_thread = parts
    archive_writer.add_batch(
        "tv", ArchiveBatch((), (replace(shot(), path={"not JSON"}), replace(shot(), likeness=None), shot()))
    )
    await archive_writer.flush()
    archive_writer.add_batch("tv", ArchiveBatch((), (shot(),)))
    await archive_writer.flush()
    assert ("TypeError" in archive_writer.error, archive_writer.dropped) == (True, 2)
    assert await store_thread.do(lambda store: counts(store, "shots")) == [2]


async def test_writing_goes_on_after_a_fault_in_pruning(parts, monkeypatch):
    archive_writer, _, store_thread = parts
    monkeypatch.setattr("filterd.archive.writer._WRITE_EVERY_S", 0.01)
    monkeypatch.setattr("filterd.archive.store.ArchiveStore.prune", lambda *_: 1 / 0)
    running = asyncio.create_task(archive_writer.run())
    while not archive_writer.error:
        await asyncio.sleep(0.01)
    archive_writer.add_batch("tv", ArchiveBatch((), (shot(),)))
    while await store_thread.do(lambda store: counts(store, "shots")) != [1]:
        assert not running.done()
    assert "ZeroDivisionError" in archive_writer.error
    running.cancel()
