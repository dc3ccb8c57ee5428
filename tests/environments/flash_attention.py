"""Put the flash attention packages' Python interfaces in .cache/flash-attention.

Tests read their signatures. No kernel is built, and the files are never imported.
"""

import os
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

TARGET = Path(__file__).resolve().parents[2] / ".cache" / "flash-attention"
RELEASE = "flash_attn-2.8.3.post2"
IN_THE_SOURCE = {
    "flash_attn": "flash_attn/flash_attn_interface.py",
    "flash_attn_interface": "hopper/flash_attn_interface.py",
}


def download(folder: str, *arguments: str) -> None:
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", folder]
    env = {**os.environ, "FLASH_ATTENTION_SKIP_CUDA_BUILD": "TRUE"}
    subprocess.run([*pip, *arguments], check=True, env=env)


def main() -> None:
    if (last := TARGET / "fa3_fwd_interface.txt").exists():
        return
    TARGET.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        download(folder, "--no-build-isolation", RELEASE.replace("-", "=="))
        with tarfile.open(Path(folder, f"{RELEASE}.tar.gz")) as source:
            for name, path in IN_THE_SOURCE.items():
                (TARGET / f"{name}.txt").write_bytes(source.extractfile(f"{RELEASE}/{path}").read())
        download(folder, "--platform", "manylinux_2_24_x86_64", "fa3-fwd==0.0.3")
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            last.write_bytes(wheel.read("fa3_fwd_interface.py"))


if __name__ == "__main__":
    main()
