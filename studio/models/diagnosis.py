"""Loading and testing one model in isolation, for `doctor --report`."""

import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Any

from studio.catalog.cards import Card
from studio.context import Context
from studio.errors import Cancelled, StudioError
from studio.models.checks import Checks
from studio.models.launcher import Launcher
from studio.workers.pool import Workers

_AUDIO_JOBS = {"speak", "clone", "design", "transcribe"}
_TESTED_JOBS = {*_AUDIO_JOBS, "chat", "understand"}


def diagnose(launcher: Launcher, checks: Checks, card: Card) -> dict[str, Any]:
    """The model gets a worker and a log of its own, so the log holds none of the user's text."""
    entry: dict[str, Any] = {"model": card.id, "fault": ""}
    entry["verdicts"] = launcher.verdicts.faults(card)
    # With its device fixed, it is neither replaced nor moved to the CPU if it fails.
    fixed = replace(launcher, fixed_device="gpu" if launcher.plan(card) else "cpu")
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home,
        closing(Workers(fixed.settings.model_copy(update={"home": Path(home)}), fixed)) as workers,
    ):
        try:
            start, worker = perf_counter(), workers.start(card)
            while not worker.loaded.wait(0.05):
                if worker.ended:
                    raise fixed.diagnose(card, worker.ended)
            entry["load_s"] = round(perf_counter() - start, 2)
            if _TESTED_JOBS & set(card.jobs):
                with checks.trial(card, "main", Context()) as trial:
                    result = trial.run(card, workers)
                unit = "times_real_time" if _AUDIO_JOBS & set(card.jobs) else "letters_per_s"
                entry |= {"fault": result.fault, "heard": result.heard}
                entry[unit] = round(1 / result.rtf, 2)
            entry["running"] = worker.running
        except Cancelled:
            raise
        except StudioError as error:
            entry["fault"] = str(error)
        entry["log"] = workers.log_tail(card.id).splitlines()
    return entry
