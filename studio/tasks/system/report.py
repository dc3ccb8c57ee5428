"""`doctor --report`: each downloaded model's round trip, in one file that is safe to share."""

import json
import os
import platform
from collections.abc import Mapping
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from studio.context import Context
from studio.files import atomic_write
from studio.tasks.studio import Studio
from studio.tasks.system.redaction import Redactor, outline

_PACKAGES = {
    "speech-studio", "torch", "triton", "transformers", "tokenizers", "safetensors", "numpy",
    "onnxruntime", "av", "vllm", "flashinfer-python", "flash-attn",
}  # fmt: skip
_SETTINGS = {"device", "dtype", "attention", "sampler", "graphs", "gpu_memory_gb", "threads"}


def write_report(
    studio: Studio, plan: Mapping[str, Any], path: Path, context: Context
) -> list[dict[str, Any]]:
    """`plan` is what `examine` gave. Returns the entries for the models."""
    models = studio.models
    cards = [c for c in models.all() if models.is_ready(c) and not models.is_attached(c)]
    names = ((one.name.lower().replace("_", "-"), one) for one in distributions() if one.name)
    with atomic_write(path, keep_if_locked=False) as temporary:
        # Fail on an unwritable path now, before minutes are spent testing models.
        temporary.touch()
        tried = []
        for number, card in enumerate(cards):
            context.report(number / len(cards), f"Testing {card.name}")
            tried.append(models.diagnose(card))
        report = {
            "versions": {"python": platform.python_version(), "system": platform.platform()}
            | {name: one.version for name, one in names if name in _PACKAGES},
            "settings": studio.settings.model_dump(include=_SETTINGS),
            "plan": plan,
            "models": tried,
            "attached": sorted(studio.settings.servers),
            "earlier_logs": {
                card.id: lines
                for card in models.all()
                if (lines := outline(studio.models.log_tail(card.id)))
            },
        }
        safe = Redactor(studio.settings, os.environ)(report)
        temporary.write_text(json.dumps(safe, indent=2, ensure_ascii=False), "utf-8")
    return tried
