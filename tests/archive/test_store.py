import multiprocessing
import random
import time
from contextlib import closing

import pytest

from filterd.archive.migrations import MIGRATIONS
from filterd.archive.recorder import LookRecord
from filterd.archive.store import DAY_S, ArchiveError, ArchiveStore
from filterd.config import ArchiveSettings
from filterd.core.database import open_database
from filterd.ingest.address import Address
from tests.support.archives import counts, shot

NOW = 100 * DAY_S


def add(store, stream, at, jpeg=b"picture", from_file=False):
    store.add_shot(stream, at, shot(jpeg=jpeg), from_file)
    store.add_outline(stream, at, 0, b"outline")
    store.add_looks(stream, at, [LookRecord(0, 0, None, 0)])
    store.add_event(at, {"stream": stream, "type": "shot"})


def write_for_ever(folder, committed):
    store = ArchiveStore(folder)
    while True:
        with store.writing():
            for _ in range(10):
                add(store, "tv", time.time(), random.randbytes(20_000))
        committed.send(True)
        store.scrub()


def test_it_opens_whole_after_kill_9_during_writes(tmp_path):
    context, promised = multiprocessing.get_context("fork"), 0
    for seed in range(20):
        reader, writer = context.Pipe(duplex=False)
        child = context.Process(target=write_for_ever, args=(tmp_path, writer))
        child.start()
        if seed:  # the first may die while the file is being made
            promised += 10 * reader.recv()
        time.sleep(random.Random(seed).uniform(0, 0.01))
        child.kill()
        child.join()
        store = ArchiveStore(tmp_path)
        [rows] = set(counts(store, "shots", "pictures", "outlines", "looks", "events"))
        assert rows >= promised
        assert rows % 10 == 0
        assert store.db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        store.close()


def test_pictures_go_after_a_week_and_the_rest_after_a_month_but_indexed_files_stay(store):
    with store.writing():
        for days in (1, 8, 31):
            add(store, "tv", NOW - days * DAY_S)
        store.add_shot("/film.mp4", NOW - 31 * DAY_S, shot(jpeg=b"picture"), from_file=True)
    assert not store.prune(ArchiveSettings(), NOW)
    assert counts(store, "pictures", "events", "looks", "outlines", "shots") == [1, 2, 2, 2, 3]


def test_past_its_size_the_oldest_goes_and_the_file_shrinks(store):
    with store.writing():
        for minutes in range(300):
            add(store, "tv", NOW - 60 * minutes, bytes(10_000))
    assert store.prune(ArchiveSettings(max_mb=1), NOW)
    assert 0.8e6 < store.path.stat().st_size < 1.01e6
    oldest, newest, kept = store.db.execute("SELECT min(at), max(at), count(*) FROM shots").fetchone()
    assert (oldest, newest) == (NOW - 60 * (kept - 1), NOW)


def test_a_forgotten_stream_leaves_no_trace_on_the_disk(store, tmp_path):
    with store.writing():
        add(store, "call", NOW, b"private" * 2000)
        add(store, "tv", NOW)
    with store.writing():
        store.forget("call")
        store.add_outline("call", NOW, 0, b"private and late")
    store.scrub()
    assert counts(store, "shots", "pictures", "outlines", "looks", "events") == [1] * 5
    for path in tmp_path.iterdir():
        assert path.stat().st_mode & 0o777 == 0o600
        assert path.name.endswith("-shm") or b"private" not in path.read_bytes()


def test_a_newer_format_is_refused_and_left_alone(store):
    store.db.execute("PRAGMA user_version = 99")
    store.close()
    before = store.path.read_bytes()
    with pytest.raises(ArchiveError, match="it has format 99, and this filterd reads up to 4"):
        counts(store, "shots")
    assert store.path.read_bytes() == before


def test_a_recording_that_format_1_holds_under_a_url_with_a_login_is_renamed(tmp_path):
    url, store = "http://tv.example/movie/ana/hunter2/1.mp4", ArchiveStore(tmp_path)
    with closing(open_database(store.path, {1: MIGRATIONS[1]})) as db, db:
        for number, name in enumerate((url, "http://tv.example/film.mp4", "/films/a:b.mp4")):
            db.execute("INSERT INTO shots VALUES (?, ?, 0, 1, 0, 1, 'news', '[]', 1, x'01')", (number, name))
            db.execute("INSERT INTO pictures VALUES (?, 0, x'01')", (number,))
            db.execute("INSERT INTO outlines VALUES (NULL, ?, x'01')", (number,))
    for _ in range(2):
        store.close()
        with store.reading():
            names = [name for (name,) in store.db.execute("SELECT stream FROM shots ORDER BY id")]
            assert names == [Address.of(url).label, "http://tv.example/film.mp4", "/films/a:b.mp4"]
            assert counts(store, "pictures", "outlines") == [3, 3]
