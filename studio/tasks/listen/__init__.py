"""Writing speech down, from files and from a live microphone."""
