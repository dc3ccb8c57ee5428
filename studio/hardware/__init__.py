"""Probe the machine, then plan where and how models run. Workers verify the plan as they load."""

from studio.hardware.assumed import assume

__all__ = ["assume"]
