"""The steps that bring an archive up to date. One that has been released is never changed or moved.

A change to the layout of the shots' descriptors needs one too.
"""

import sqlite3
from pathlib import Path

from filterd.core.database import Migration, sql_migration
from filterd.ingest.address import Address


def _hide_paths(db: sqlite3.Connection) -> None:
    """Renames recordings that format 1 holds under their whole URL, whose path can have a login in it."""
    query = "SELECT DISTINCT stream FROM shots WHERE stream GLOB '[a-z]*://*' AND NOT instr(stream, '#')"
    names = [(Address.of(name).label, name) for (name,) in db.execute(query)]
    db.executemany("UPDATE shots SET stream = ? WHERE stream = ?", names)


MIGRATIONS: dict[int, Migration] = {
    1: sql_migration(Path(__file__).with_name("001_tables.sql")),
    2: _hide_paths,
    3: sql_migration(Path(__file__).with_name("003_scenes.sql")),
    4: sql_migration(Path(__file__).with_name("004_review.sql")),
}
