"""Rebuild assets/piper/voices.json: python -m tools.piper_voices FOLDER

FOLDER holds voices.json and the MODEL_CARD files of rhasspy/piper-voices, at the revision that
studio/catalog/piper_index.py names. A voice whose card is not there is given a link to it.
"""

import json
import re
import sys
from pathlib import Path

from studio.catalog.piper_index import INDEX

# These need phonemisers that the studio does not carry.
UNREADABLE = re.compile(r"ja_|th_|zh_CN-(?!huayan)|lt_")
# Piper files this voice under Serbian, but its speakers are Lower and Upper Sorbian.
CORRECTIONS = {
    "sr_RS-serbski_institut-medium": {"language": "Sorbian", "country": "Germany", "code": "hsb"}
}


def licence(folder: Path, voice: dict) -> str:
    """A voice's qualities are trained on the same recordings, so any of their cards will do."""
    own = folder / next(name for name in voice["files"] if name.endswith("MODEL_CARD"))
    for card in [own, *sorted(own.parents[1].glob("*/MODEL_CARD"))]:
        if card.is_file() and (
            line := re.search(r"(?i)licen[sc]e: *(.+)", card.read_text("utf-8"))
        ):
            return line[1].strip()
    return ""


if __name__ == "__main__":
    folder, lines = Path(sys.argv[1]), []
    for key, voice in json.loads((folder / "voices.json").read_bytes()).items():
        if not UNREADABLE.match(key):
            facts = {
                "language": voice["language"]["name_english"],
                "country": voice["language"]["country_english"],
                "size_mb": round(sum(file["size_bytes"] for file in voice["files"].values()) / 1e6),
                "licence": licence(folder, voice),
                "speakers": list(voice["speaker_id_map"]) if voice["num_speakers"] > 1 else [],
            } | CORRECTIONS.get(key, {})
            lines.append(json.dumps({key: facts}, ensure_ascii=False)[1:-1])
    INDEX.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
