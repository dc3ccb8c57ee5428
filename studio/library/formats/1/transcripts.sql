-- A kept recording is recordings/ID.SUFFIX.
CREATE TABLE transcripts (
    id TEXT PRIMARY KEY,
    created TEXT NOT NULL,
    title TEXT NOT NULL,
    language TEXT NOT NULL,
    seconds REAL NOT NULL,
    settings TEXT NOT NULL,  -- JSON
    recording TEXT NOT NULL DEFAULT ''
);
CREATE INDEX transcripts_by_age ON transcripts (created);

-- One row each, so that a live stream adds to its transcript at a constant cost.
CREATE TABLE segments (
    transcript TEXT NOT NULL REFERENCES transcripts (id) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    text TEXT NOT NULL,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    words TEXT NOT NULL,  -- JSON: [text, start_s, end_s] for each
    PRIMARY KEY (transcript, position)
) WITHOUT ROWID;
