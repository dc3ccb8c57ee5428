-- A transcript's notes, under an empty question, and the answers to questions about it.
CREATE TABLE meeting_notes (
    transcript TEXT NOT NULL REFERENCES transcripts (id) ON DELETE CASCADE,
    question TEXT NOT NULL,
    -- A digest of the lines that they were written from.
    digest TEXT NOT NULL,
    notes TEXT NOT NULL,  -- JSON: `text.transcript.notes.MeetingNotes`
    PRIMARY KEY (transcript, question)
);
