"""This machine's facts and plan, found when they are first needed."""

from functools import cache, cached_property
from importlib.metadata import version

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

    @property
    def lacks_gpu(self) -> bool:
        """True if the torch build is CPU-only and no probe has run, so one can be skipped."""
        return "facts" not in vars(self) and _torch_is_for_cpus()

    @cached_property
    def plan(self) -> Plan:
        return plan(self.facts, self.overrides)


@cache
def _torch_is_for_cpus() -> bool:
    return version("torch").endswith("+cpu")
