"""Editing a recording: finding where to cut, and streaming the result with all its channels.

A block is float32, shaped (channels, samples). Times are on the original's clock unless stated.
"""
