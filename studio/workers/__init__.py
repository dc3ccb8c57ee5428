"""Model processes: start, feed, cancel, restart and unload."""
