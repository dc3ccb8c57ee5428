"""Put Distill-MOS in .cache/quality-judge, to score the quality of speech in benchmarks.

The network and its weights are Microsoft's (MIT), and its transformer is from `xls-r-sqa` (MIT).
"""

import subprocess
import sys
import tempfile
from pathlib import Path

TARGET = Path(__file__).resolve().parents[2] / ".cache" / "quality-judge"
PACKAGES = ["distillmos==0.9.1", "xls-r-sqa==0.1.0"]


def main() -> None:
    if TARGET.exists():
        return
    TARGET.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=TARGET.parent) as folder:
        made = Path(folder, "made")
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", made]
        subprocess.run([*pip, "--only-binary", ":all:", *PACKAGES], check=True)
        made.rename(TARGET)


if __name__ == "__main__":
    main()
