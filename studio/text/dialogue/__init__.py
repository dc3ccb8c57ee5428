"""Dialogue in prose: its quotations, its characters, and who says what."""
