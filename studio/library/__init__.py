"""What users keep: a versioned SQLite database with files beside it."""
