"""Probe the machine, then plan where and how models run. Workers prove the plan."""

from studio.hardware.assumed import assume

__all__ = ["assume"]
