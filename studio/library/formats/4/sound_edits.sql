-- The edits to a transcript's sound. recordings/ID.original, if it was kept, is never changed.
CREATE TABLE sound_edits (
    transcript TEXT PRIMARY KEY REFERENCES transcripts (id) ON DELETE CASCADE,
    edits TEXT NOT NULL  -- JSON: `library.sound_edits.Edits`
);

-- Set for a step that changed the sound: the `edits` that would reverse it.
ALTER TABLE transcript_edits ADD COLUMN sound TEXT;

-- Undoing or redoing such a step exchanges the two.
CREATE TRIGGER exchange_sound_edits AFTER UPDATE OF undone ON transcript_edits
WHEN old.sound IS NOT NULL AND new.undone != old.undone
BEGIN
    UPDATE transcript_edits
    SET sound = (SELECT edits FROM sound_edits WHERE transcript = old.transcript) WHERE id = old.id;
    UPDATE sound_edits SET edits = old.sound WHERE transcript = old.transcript;
END;
