"""Voice cloning by speaker adaptation: fitting Kokoro's decoder to a few seconds of speech."""
