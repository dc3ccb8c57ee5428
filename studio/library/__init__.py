"""The user's stored data: a versioned SQLite database, with files beside it."""
