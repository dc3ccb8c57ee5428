"""Plain functions over text."""
