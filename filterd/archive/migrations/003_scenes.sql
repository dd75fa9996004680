-- SigLIP's vector of a shot, for the search by words.
CREATE TABLE scenes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, shot INTEGER NOT NULL UNIQUE REFERENCES shots ON DELETE CASCADE,
    vector BLOB NOT NULL
);
-- The genre under which a search by example looks for a shot. It is empty where the pictures alone may not lead
-- to that genre, as for shots that an earlier model filed. Every search compares those.
ALTER TABLE shots ADD COLUMN branch TEXT NOT NULL DEFAULT '';
CREATE INDEX shots_by_branch ON shots (branch, genre);
DROP INDEX shots_by_genre;
