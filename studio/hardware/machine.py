"""This machine's facts and plan, found when they are first needed."""

from functools import cached_property

from studio.hardware.facts import Facts
from studio.hardware.plan import Overrides, Plan, plan
from studio.hardware.probe import probe
from studio.settings import Settings


class Machine:
    def __init__(self, settings: Settings) -> None:
        self._cache_dir = settings.cache_dir
        self.overrides = Overrides(
            settings.device, settings.dtype, settings.attention, settings.sampler, settings.graphs
        )

    @cached_property
    def facts(self) -> Facts:
        """The first use after the computer starts probes its hardware, which takes seconds."""
        return probe(self._cache_dir)

    @cached_property
    def plan(self) -> Plan:
        return plan(self.facts, self.overrides)
