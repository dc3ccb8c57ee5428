"""Put a few recordings of people in .cache/recordings, each with its transcript.

They come from the source package of PocketSphinx (Carnegie Mellon University, BSD 2-clause). The
`reader` is a LibriVox volunteer reading Sense and Sensibility (public domain); the `caller` names
playing cards.
"""

import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

TARGET = Path(__file__).resolve().parents[2] / ".cache" / "recordings"
VERSION = "5.1.1"
TRANSCRIPTS = {"reader": "librivox/transcription", "caller": "cards/cards.transcription"}


def main() -> None:
    if TARGET.exists():
        return
    TARGET.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=TARGET.parent) as folder:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "-d", folder]
        subprocess.run(
            [*pip, "--no-binary", "pocketsphinx", f"pocketsphinx=={VERSION}"], check=True
        )
        (made := Path(folder, "made")).mkdir()
        with tarfile.open(next(Path(folder).glob("*.tar.gz"))) as package:

            def read(name: str) -> bytes:
                return package.extractfile(f"pocketsphinx-{VERSION}/{name}").read()

            (made / "LICENSE").write_bytes(read("LICENSE"))
            for speaker, listing in TRANSCRIPTS.items():
                lines = re.findall(r"<s>(.*)</s> \((.*)\)", read(f"test/data/{listing}").decode())
                for number, (text, clip) in enumerate(lines, 1):
                    path = made / f"{speaker}-{number}.wav"
                    path.write_bytes(read(f"test/data/{listing.partition('/')[0]}/{clip}.wav"))
                    path.with_suffix(".txt").write_text(text.strip(), "utf-8")
        try:
            made.rename(TARGET)
        except OSError:
            # Test files that run at once each fetch them.
            if not TARGET.exists():
                raise


if __name__ == "__main__":
    main()
