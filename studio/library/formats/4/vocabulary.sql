-- Names and terms for speech recognition. `key` is the term in lower case.
-- A word in `segments.words` may have two more values: whether it is a filler, and how it is shown.
CREATE TABLE vocabulary (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    term TEXT NOT NULL
);
