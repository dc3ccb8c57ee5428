"""Stored results of each model's checks. A change of hardware or of torch invalidates them."""

import json
from pathlib import Path
from typing import Any, Literal, get_args

from studio.actions import Action
from studio.catalog.cards import Card
from studio.context import Notice
from studio.files import write_text
from studio.hardware.machine import Machine
from studio.workers.wire import Priority

Check = Literal["first-load", "gpu", "gpu-enrolment", "memory"]


def gpu_check(priority: Priority) -> Check:
    """Enrolment has its own check, since a GPU that runs inference may lack backward kernels."""
    return "gpu-enrolment" if priority == "background" else "gpu"


class Verdicts:
    def __init__(self, cache_dir: Path, machine: Machine) -> None:
        self._folder, self._machine = cache_dir / "models", machine

    def known(self, card: Card, check: Check) -> str | None:
        """The fault. Empty if the check passed, and None if it has not run."""
        fault = self._read(card, check).get("fault")
        return None if fault is None else str(fault)

    def too_little_mb(self, card: Card) -> int | None:
        """The MB of GPU memory that the model had at its last out-of-memory error, if any."""
        room_mb = self._read(card, "memory").get("room_mb")
        return room_mb if isinstance(room_mb, int) else None

    def rtf(self, card: Card) -> float | None:
        """Seconds of work for each second of audio, as the first-load check timed it."""
        rtf = self._read(card, "first-load").get("cost")
        return rtf if isinstance(rtf, float) else None

    def faults(self, card: Card) -> list[str]:
        return [fault for check in get_args(Check) if (fault := self.known(card, check))]

    def notice(self, card: Card) -> Notice | None:
        """All of the model's stored faults, if it has any."""
        faults = " ".join(self.faults(card))
        return Notice("check_failed", faults, Action("recheck", card.id)) if faults else None

    def remember(
        self,
        card: Card,
        check: Check,
        fault: str,
        room_mb: int | None = None,
        rtf: float | None = None,
    ) -> None:
        verdict = {"machine": self._signature(), "fault": fault, "room_mb": room_mb, "cost": rtf}
        write_text(self._path(card, check), json.dumps(verdict))

    def forget(self, card: Card, *checks: Check) -> None:
        """Delete the results of these checks, or of all checks if none is given."""
        for check in checks or get_args(Check):
            self._path(card, check).unlink(missing_ok=True)

    def _read(self, card: Card, check: Check) -> dict[str, Any]:
        try:
            verdict = json.loads(self._path(card, check).read_bytes())
            return dict(verdict) if verdict["machine"] == self._signature() else {}
        except (OSError, ValueError, KeyError, TypeError):
            return {}

    def _path(self, card: Card, check: Check) -> Path:
        return self._folder / card.id / f"{check}.json"

    def _signature(self) -> str:
        plan, torch = self._machine.plan, self._machine.facts.torch_version
        if plan.gpu is None:
            # The setting is used, since on a CPU `auto` allows int8 although the plan says float32.
            return f"cpu {self._machine.overrides.dtype} {torch}"
        return f"{plan.gpu.name} {plan.compute.dtype} {torch}"
