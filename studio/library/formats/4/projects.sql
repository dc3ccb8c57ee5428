-- Set for a project that serves one request: the id of its studio's scratch folder. Such a project
-- is not listed, and is deleted once that studio has ended.
ALTER TABLE projects ADD COLUMN scratch TEXT NOT NULL DEFAULT '';

-- A digest of the voice alone. Empty for takes from earlier formats.
ALTER TABLE project_takes ADD COLUMN voice_key TEXT NOT NULL DEFAULT '';
-- The user performed, redid, picked or accepted it.
ALTER TABLE project_takes ADD COLUMN chosen INTEGER NOT NULL DEFAULT 0;

-- `pause_s` is now derived from these three, which `documents.script.Line` describes.
ALTER TABLE project_lines ADD COLUMN typed_pause_s REAL;
ALTER TABLE project_lines ADD COLUMN ends TEXT NOT NULL DEFAULT '';
ALTER TABLE project_lines ADD COLUMN heading INTEGER NOT NULL DEFAULT 0;

-- What `spoken` was made from, which `library.projects.SpokenFrom` describes.
ALTER TABLE project_lines ADD COLUMN respelled TEXT NOT NULL DEFAULT '';
ALTER TABLE project_lines ADD COLUMN normalised INTEGER NOT NULL DEFAULT 1;
ALTER TABLE project_lines ADD COLUMN language_key TEXT NOT NULL DEFAULT '';

-- Have every line looked at again when its project is next opened.
UPDATE projects SET basis = '';
