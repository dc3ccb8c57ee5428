"""Grapheme-to-phoneme conversion that Kokoro and Piper share."""
