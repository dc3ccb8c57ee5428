"""Dictating into other programs. The microphone must open at once, so this imports nothing."""
