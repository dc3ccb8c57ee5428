"""Examining this machine, and measuring a model on it."""
