"""Tiny random checkpoints in the layouts that the servers read.

Each other module is a script, `python -m MODULE FOLDER [ARGUMENT...]`, that runs in the environment
which has the model's classes. The configurations follow the servers' source, not published files.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

_HERE = Path(__file__).parent
_ROOT = _HERE.parents[2]
_SCRIPTS = {
    "qwen3-tts-0.6b-customvoice-vllm": ("qwen3_tts", "custom_voice", "0b6"),
    "qwen3-tts-1.7b-customvoice-vllm": ("qwen3_tts", "custom_voice", "1b7"),
    "qwen3-tts-1.7b-voicedesign-vllm": ("qwen3_tts", "voice_design", "1b7"),
    "qwen3-tts-0.6b-base-vllm": ("qwen3_tts", "base", "0b6"),
    "qwen3-tts-1.7b-base-vllm": ("qwen3_tts", "base", "1b7"),
    "qwen2.5-omni": ("qwen2_5_omni",),
    "qwen3-omni": ("qwen3_omni",),
    "mimo-audio": ("mimo",),
    "voxtral-tts": ("voxtral_tts",),
    "voxtral-realtime-vllm": ("voxtral_realtime",),
    "ming-omni-talker": ("ming",),
    "ming-omni-thinker": ("ming",),
    "ming-omni": ("ming",),
}
MODELS = list(_SCRIPTS)


def checkpoint(model):
    """The folder for a card. It is kept until its script changes."""
    from tests.environments import qwen_tts
    from tests.omni.environment import PYTHON, TARGET

    script, *arguments = _SCRIPTS[model]
    names = [script, "parts", *["mistral"] * script.startswith("voxtral")]
    sources = b"".join((_HERE / f"{name}.py").read_bytes() for name in names)
    name = "-".join([script, *arguments, hashlib.sha256(sources).hexdigest()[:12]])
    folder = TARGET / "checkpoints" / name
    if not folder.exists():
        partial = folder.with_name(f"{folder.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        python = sys.executable if script in ("qwen3_tts", "voxtral_realtime") else PYTHON
        path = qwen_tts.TARGET if script == "qwen3_tts" else ""
        env = {"PYTHONPATH": str(path), "NUMBA_DISABLE_JIT": "1", "OMP_NUM_THREADS": "1"}
        command = [python, "-m", f"{__name__}.{script}", partial, *arguments]
        subprocess.run(command, env=os.environ | env, cwd=_ROOT, check=True)
        partial.rename(folder)
    return folder
