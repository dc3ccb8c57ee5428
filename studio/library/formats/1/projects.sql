CREATE TABLE projects (
    id TEXT PRIMARY KEY,
    title TEXT NOT NULL,
    created TEXT NOT NULL,
    -- The file that `say -f` read, by which a second run finds the first one's takes.
    source TEXT UNIQUE,
    -- JSON: the chapters' titles, and the speech options of each speaker.
    chapters TEXT NOT NULL,
    voices TEXT NOT NULL,
    proof INTEGER NOT NULL,
    -- A digest of the voices and the dictionary that the lines' recipes were worked out from.
    basis TEXT NOT NULL DEFAULT '',
    -- Still set after a crash, which is how the render is resumed.
    rendering INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE project_takes (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    -- A digest of the words and the voice. A take serves any line with the same recipe.
    recipe TEXT NOT NULL,
    rate INTEGER NOT NULL,
    seconds REAL NOT NULL,
    onset_s REAL NOT NULL,
    offset_s REAL NOT NULL,
    verdict TEXT,
    flagged INTEGER NOT NULL DEFAULT 0,
    picked TEXT NOT NULL DEFAULT ''
);
CREATE INDEX project_takes_by_recipe ON project_takes (project, recipe);

CREATE TABLE project_lines (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    position INTEGER NOT NULL,
    chapter INTEGER NOT NULL,
    written TEXT NOT NULL,
    speaker TEXT NOT NULL,
    pause_s REAL NOT NULL,
    lead_s REAL NOT NULL,
    start_s REAL,
    end_s REAL,
    spoken TEXT NOT NULL DEFAULT '',
    recipe TEXT NOT NULL DEFAULT '',
    take TEXT REFERENCES project_takes ON DELETE SET NULL,
    error TEXT NOT NULL DEFAULT ''
);
CREATE INDEX project_lines_in_order ON project_lines (project, position);
CREATE INDEX project_lines_by_recipe ON project_lines (project, recipe);
CREATE INDEX project_lines_by_take ON project_lines (take);
