import multiprocessing
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from filterd.core.database import open_database, sql_migration

MIGRATIONS = {
    1: lambda db: db.execute("CREATE TABLE steps (number)"),
    2: lambda db: db.execute("INSERT INTO steps VALUES (2)"),
    3: lambda db: db.execute("INSERT INTO steps VALUES (3)"),
}


def state(path, migrations):
    """The format, and the steps that have left a row."""
    with closing(open_database(path, migrations)) as db:
        steps = [number for (number,) in db.execute("SELECT number FROM steps")]
        return db.execute("PRAGMA user_version").fetchone()[0], steps


def test_only_the_missing_migrations_are_applied_in_order(tmp_path):
    path = tmp_path / "new/file.sqlite"
    assert state(path, {1: MIGRATIONS[1]}) == (1, [])
    assert state(path, MIGRATIONS) == state(path, MIGRATIONS) == (3, [2, 3])
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_a_migration_that_fails_is_undone_and_those_before_it_stay(tmp_path):
    script = tmp_path / "003.sql"
    script.write_text("-- a comment; of two parts\nINSERT INTO steps\nVALUES (';');\nDROP TABLE missing\n")
    with pytest.raises(sqlite3.OperationalError, match="no such table: missing"):
        open_database(tmp_path / "file", MIGRATIONS | {3: sql_migration(script)})
    assert state(tmp_path / "file", MIGRATIONS) == (3, [2, 3])


def test_a_newer_file_is_refused_and_left_alone(tmp_path):
    state(path := tmp_path / "file", MIGRATIONS)
    before = path.read_bytes()
    with pytest.raises(sqlite3.DatabaseError, match="it has format 3, and this filterd reads up to 1"):
        open_database(path, {1: MIGRATIONS[1]})
    assert path.read_bytes() == before


def open_together(folder, barrier):
    for number in range(15):
        barrier.wait(60)
        assert state(folder / str(number), MIGRATIONS) == (3, [2, 3])


def test_threads_may_open_a_new_file_at_once(tmp_path):
    barrier = threading.Barrier(4)
    with ThreadPoolExecutor(4) as threads:
        jobs = [threads.submit(open_together, tmp_path, barrier) for _ in range(4)]
    assert [job.exception() for job in jobs] == [None] * 4


def test_processes_may_open_a_new_file_at_once(tmp_path):
    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(4)
    children = [context.Process(target=open_together, args=(tmp_path, barrier)) for _ in range(4)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0] * 4
