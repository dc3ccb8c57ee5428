-- The name that the user gave the take, or ''.
ALTER TABLE takes ADD COLUMN title TEXT NOT NULL DEFAULT '';

-- JSON: the settings that were asked for, without those that the studio worked out.
-- NULL if that is not known.
ALTER TABLE takes ADD COLUMN chosen TEXT;
