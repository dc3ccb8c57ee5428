-- An entry may match case, and may belong to one project. With no project it applies to all speech.
CREATE TABLE new_pronunciations (
    key TEXT NOT NULL,
    written TEXT NOT NULL,
    spoken TEXT NOT NULL,
    match_case INTEGER NOT NULL DEFAULT 0,
    project TEXT REFERENCES projects ON DELETE CASCADE
);
INSERT INTO new_pronunciations (key, written, spoken)
    SELECT key, written, spoken FROM pronunciations;
DROP TABLE pronunciations;
ALTER TABLE new_pronunciations RENAME TO pronunciations;
CREATE UNIQUE INDEX pronunciations_by_key ON pronunciations (coalesce(project, ''), key);
