-- The search index, which `library.search_index` describes. It also creates the FTS5 tables.
CREATE TABLE search_transcripts (
    number INTEGER PRIMARY KEY,
    transcript TEXT NOT NULL UNIQUE,
    shard INTEGER NOT NULL
);
CREATE INDEX search_transcripts_by_shard ON search_transcripts (shard);

-- Each line's terms. `id` is made of its transcript's number and its position.
CREATE TABLE search_lines (
    id INTEGER PRIMARY KEY,
    text TEXT NOT NULL,
    speaker TEXT NOT NULL
);

-- The range of positions that the current transaction has changed in each transcript.
CREATE TABLE search_pending (
    transcript TEXT PRIMARY KEY,
    low INTEGER NOT NULL,
    high INTEGER NOT NULL
);

CREATE TRIGGER search_insert AFTER INSERT ON segments BEGIN
    INSERT INTO search_pending VALUES (new.transcript, new.position, new.position)
    ON CONFLICT (transcript) DO UPDATE
    SET low = min(low, excluded.low), high = max(high, excluded.high);
END;

CREATE TRIGGER search_delete AFTER DELETE ON segments BEGIN
    INSERT INTO search_pending VALUES (old.transcript, old.position, old.position)
    ON CONFLICT (transcript) DO UPDATE
    SET low = min(low, excluded.low), high = max(high, excluded.high);
END;

CREATE TRIGGER search_update AFTER UPDATE OF position, text, speaker ON segments BEGIN
    INSERT INTO search_pending
    VALUES (new.transcript, min(old.position, new.position), max(old.position, new.position))
    ON CONFLICT (transcript) DO UPDATE
    SET low = min(low, excluded.low), high = max(high, excluded.high);
END;

INSERT INTO search_pending SELECT transcript, 0, max(position) FROM segments GROUP BY transcript;
