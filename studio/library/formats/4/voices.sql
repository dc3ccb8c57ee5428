-- The id of the extended result that the voice speaks with. Empty for the quick result.
ALTER TABLE voices ADD COLUMN result TEXT NOT NULL DEFAULT '';

-- Extended results. The audio of each clip is voices/VOICE/clips/CLIP.wav.
CREATE TABLE voice_results (
    voice TEXT NOT NULL REFERENCES voices ON DELETE CASCADE,
    id TEXT NOT NULL,
    result TEXT NOT NULL,  -- JSON: `library.voice_results.Result`
    PRIMARY KEY (voice, id)
);

-- Extended learning that has not finished. Its uploads are in voices/VOICE/uploads/.
CREATE TABLE voice_refinements (
    voice TEXT PRIMARY KEY REFERENCES voices ON DELETE CASCADE,
    refinement TEXT NOT NULL  -- JSON: `library.voice_results.Refinement`
);

-- An imported voice gets its old id back, so that presets, takes and projects find it again.
-- Both other columns are digests, which reveal nothing of the voice.
CREATE TABLE deleted_voices (
    id TEXT PRIMARY KEY,
    content TEXT NOT NULL,
    name TEXT NOT NULL
);
