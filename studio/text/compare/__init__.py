"""Comparing a text with a recogniser's transcript of it."""
