-- `at` is in seconds since 1970: when a thing was on, or when its file was indexed.
CREATE TABLE IF NOT EXISTS events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, stream TEXT NOT NULL, at REAL NOT NULL,
    type TEXT NOT NULL, body TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS looks (
    stream TEXT NOT NULL, at REAL NOT NULL, score REAL NOT NULL, label TEXT, skin REAL NOT NULL
);
-- A span's `at` is its end.
CREATE TABLE IF NOT EXISTS spans (
    id TEXT PRIMARY KEY, stream TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL,
    start REAL NOT NULL, at REAL NOT NULL, cause TEXT NOT NULL
);
-- The stream of a shot from a file is the file's path.
CREATE TABLE IF NOT EXISTS shots (
    id INTEGER PRIMARY KEY AUTOINCREMENT, stream TEXT NOT NULL, at REAL NOT NULL, from_file INTEGER NOT NULL,
    start REAL NOT NULL, end REAL NOT NULL, genre TEXT NOT NULL, path TEXT NOT NULL, confidence REAL NOT NULL,
    likeness BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS pictures (
    shot INTEGER PRIMARY KEY REFERENCES shots ON DELETE CASCADE, at REAL NOT NULL, jpeg BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS outlines (
    id INTEGER PRIMARY KEY AUTOINCREMENT, shot INTEGER NOT NULL UNIQUE REFERENCES shots ON DELETE CASCADE,
    outline BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS events_by_time ON events (at);
CREATE INDEX IF NOT EXISTS looks_by_time ON looks (at);
CREATE INDEX IF NOT EXISTS spans_by_time ON spans (at);
CREATE INDEX IF NOT EXISTS shots_by_time ON shots (at, from_file);
CREATE INDEX IF NOT EXISTS shots_by_stream ON shots (stream, at);
CREATE INDEX IF NOT EXISTS shots_by_genre ON shots (genre);
CREATE INDEX IF NOT EXISTS pictures_by_time ON pictures (at);
