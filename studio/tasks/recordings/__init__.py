"""Editing a recording through its transcript: cuts, clean-ups, and the export of the result."""
