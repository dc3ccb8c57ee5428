"""Text processing: normalisation, pronunciation, language identification and transcripts."""
