"""Performing, or prosody transfer: a voice follows the timing and pitch of a recording."""
