"""Pronunciation: the user's dictionary, overrides in the text, and homographs."""
