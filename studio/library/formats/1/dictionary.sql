CREATE TABLE pronunciations (
    key TEXT PRIMARY KEY,
    written TEXT NOT NULL,
    spoken TEXT NOT NULL
);
