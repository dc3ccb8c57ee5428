"""The parts that every task works with."""

from typing import Self

from studio.catalog.catalog import Catalog
from studio.hardware.machine import Machine
from studio.jobs import Jobs
from studio.library.library import Library
from studio.library.scratch import Scratch
from studio.models.facade import Models
from studio.settings import Settings, load_settings


class Studio:
    """Opening one loads no model and uses no network. Closing it ends its workers."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings = settings or load_settings()
        self.library = Library(settings.home)
        self.scratch = Scratch(settings.home)
        self.library.projects.delete_abandoned(self.scratch.in_use)
        self.catalog = Catalog(settings.home)
        self.machine = Machine(settings)
        self.jobs = Jobs()
        self.models = Models(settings, self.catalog, self.machine, self.jobs, self.scratch)

    def close(self) -> None:
        self.jobs.cancel_all()
        self.models.close()
        self.jobs.join(timeout_s=3)
        self.scratch.close()
        self.library.projects.delete_abandoned(self.scratch.in_use)
        self.library.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
