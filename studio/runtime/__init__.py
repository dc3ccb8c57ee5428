"""Attention, sampling and decoding, shared by every torch engine."""
