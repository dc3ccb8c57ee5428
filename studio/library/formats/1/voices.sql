-- A clone's reference is voices/ID/reference.wav. A blend has no reference.
CREATE TABLE voices (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    key TEXT NOT NULL UNIQUE,
    language TEXT NOT NULL,
    transcript TEXT NOT NULL,
    seconds REAL NOT NULL,
    consent TEXT NOT NULL,
    consented_at TEXT NOT NULL,
    blend TEXT NOT NULL,
    warnings TEXT NOT NULL,
    created_at REAL NOT NULL
);
