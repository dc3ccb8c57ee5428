-- The id of the user's own voice, or ''. The name in `settings` shows once that voice is deleted.
ALTER TABLE takes ADD COLUMN voice_id TEXT NOT NULL DEFAULT '';
UPDATE takes SET voice_id = coalesce(
    (SELECT id FROM voices WHERE name = json_extract(takes.settings, '$.voice')), ''
);

-- JSON: [text, start_s, end_s] for each sentence.
ALTER TABLE takes ADD COLUMN cues TEXT NOT NULL DEFAULT '[]';
