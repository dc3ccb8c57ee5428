-- What `library.project_records` keeps about a project, as JSON.
CREATE TABLE project_records (
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (project, name)
);

-- The line's speaker is a guess, which the user should check.
ALTER TABLE project_lines ADD COLUMN unsure INTEGER NOT NULL DEFAULT 0;
