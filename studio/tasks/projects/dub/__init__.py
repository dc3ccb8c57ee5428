"""Voice-overs (dubbing): from a video or a transcript to a timed project, and on to a video."""
