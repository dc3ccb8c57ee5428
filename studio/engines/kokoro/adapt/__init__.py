"""Cloning with Kokoro: fitting its decoder to a few seconds of one speaker."""
