"""The parts that every task works with."""

from functools import cached_property
from typing import Self

from studio.catalog.catalog import Catalog
from studio.hardware.facts import Facts
from studio.hardware.plan import Overrides, Plan, plan
from studio.hardware.probe import probe
from studio.jobs import Jobs
from studio.library.library import Library
from studio.library.scratch import Scratch
from studio.models.installed import Models
from studio.models.launcher import Launcher
from studio.settings import Settings, load_settings
from studio.workers.pool import Workers


class Studio:
    """Opening one loads no model and goes nowhere online. Closing it ends its workers."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or load_settings()
        self.library = Library(self.settings.home)
        self.scratch = Scratch(self.settings.home)
        self.catalog = Catalog(self.settings.home)
        self.jobs = Jobs()
        self.models = Models(self)
        self.workers = Workers(self.settings, Launcher(self))

    @property
    def overrides(self) -> Overrides:
        given = self.settings
        return Overrides(given.device, given.dtype, given.attention, given.sampler, given.graphs)

    @cached_property
    def facts(self) -> Facts:
        """The first use after the computer starts probes its hardware, which takes seconds."""
        return probe(self.settings.cache_dir)

    @cached_property
    def plan(self) -> Plan:
        return plan(self.facts, self.overrides)

    def close(self) -> None:
        self.jobs.cancel_all()
        self.workers.close()
        self.jobs.join(timeout_s=3)
        self.scratch.close()
        self.library.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
