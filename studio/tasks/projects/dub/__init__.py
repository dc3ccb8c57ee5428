"""Voice-overs: from a video or its transcript to a timed project, and from that to a video."""
