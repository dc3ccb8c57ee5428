"""Speech recognition of files and of live audio."""
