-- Speaker embeddings that the user asked to keep, one for each name and transcript.
-- They outlive their transcripts. `key` is the name, case-folded.
CREATE TABLE remembered_speakers (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    transcript TEXT NOT NULL,
    embedding BLOB NOT NULL,  -- little-endian float32
    UNIQUE (key, transcript)
);
