"""Put the makers' `qwen-tts` in .cache/qwen-tts, as the reference for our Qwen3-TTS.

It needs transformers 4, so it runs in a process of its own with that folder first on the path.
Its numba needs a NumPy to match. torch and the rest come from the studio's environment.
"""

import shutil
import subprocess
import sys
from pathlib import Path

TARGET = Path(__file__).resolve().parents[2] / ".cache" / "qwen-tts"
PACKAGES = """
    qwen-tts==0.1.1 transformers==4.57.3 tokenizers==0.22.2 huggingface-hub==0.36.0 einops
    requests urllib3 librosa==0.11.0 numba==0.65.0 llvmlite==0.47.0 lazy-loader decorator joblib
    msgpack pooch audioread cloudpickle numpy==2.4.6
""".split()  # noqa: SIM905


def main() -> None:
    marker, wanted = TARGET / "complete", " ".join([sys.implementation.cache_tag, *PACKAGES])
    if marker.exists() and marker.read_text() == wanted:
        return
    shutil.rmtree(TARGET, ignore_errors=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--target", str(TARGET), *PACKAGES], check=True)
    marker.write_text(wanted)


if __name__ == "__main__":
    main()
