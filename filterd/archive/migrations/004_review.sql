-- A verdict's span in the stream's own seconds. Earlier spans have none, and cannot be pardoned.
ALTER TABLE spans ADD COLUMN since_s REAL;
ALTER TABLE spans ADD COLUMN until_s REAL;
CREATE INDEX verdicts_by_id ON events (json_extract(body, '$.id')) WHERE type = 'verdict';
-- An adult's word on a block. Its `at` is the block's end.
CREATE TABLE reviews (id TEXT PRIMARY KEY, stream TEXT NOT NULL, at REAL NOT NULL, wrong INTEGER NOT NULL);
-- Fingerprints of blocked frames, from which a pardon can be made. Those of blocks by genre are deleted first.
CREATE TABLE fingerprints (stream TEXT NOT NULL, at REAL NOT NULL, by_genre INTEGER NOT NULL, frames BLOB NOT NULL);
-- The everyday words that fit a blocked picture, as a JSON list.
CREATE TABLE descriptions (stream TEXT NOT NULL, at REAL NOT NULL, position_s REAL NOT NULL, words TEXT NOT NULL);
CREATE INDEX reviews_by_time ON reviews (at);
CREATE INDEX fingerprints_by_time ON fingerprints (at);
CREATE INDEX descriptions_by_time ON descriptions (at);
