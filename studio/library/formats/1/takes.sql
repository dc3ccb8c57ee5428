-- The audio of each is takes/ID.flac.
CREATE TABLE takes (
    id TEXT PRIMARY KEY,
    created TEXT NOT NULL,
    text TEXT NOT NULL,
    seconds REAL NOT NULL,
    settings TEXT NOT NULL  -- JSON
);
CREATE INDEX takes_by_age ON takes (created);
