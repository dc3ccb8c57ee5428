"""The paths that the launcher uses."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROJECT = ROOT / "pyproject.toml"
PINS = ROOT / "pins" / "default.txt"
# vLLM holds several packages back, so those who install it get pins of their own.
KERNEL_PINS = ROOT / "pins" / "kernels.txt"

VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
UV = VENV / ("Scripts/uv.exe" if os.name == "nt" else "bin/uv")
STAMP = VENV / "speech-studio.json"
LOCK = ROOT / ".venv.lock"
LOG = ROOT / "setup.log"
