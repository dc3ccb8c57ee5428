"""faster-whisper, in an environment of its own and on the studio's checkpoint."""

import json
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from studio.tasks.studio import Studio

# The text of a file, given whether word times are to be worked out too.
Hear = Callable[[Path, bool], str]
MODES = ["plain", "batched"]


def peer_weights(studio: Studio, python: str, model: str) -> Path:
    """The checkpoint in CTranslate2's 8 bits, with the tokenizer beside it."""
    card = studio.models.card(model)
    if not studio.models.is_ready(card):
        studio.models.pull(card).wait()
    source = studio.models.weights.folder(card)
    folder = studio.settings.cache_dir / "peers" / model
    if not (folder / "tokenizer.json").is_file():
        command = [python, "-m", "ctranslate2.converters.transformers", "--quantization", "int8"]
        subprocess.run([*command, "--force", "--model", source, "--output_dir", folder], check=True)
        # Without this file, faster-whisper assumes 80 mel bins.
        n_mels = json.loads((source / "config.json").read_text(encoding="utf-8"))["num_mel_bins"]
        (folder / "preprocessor_config.json").write_text(json.dumps({"feature_size": n_mels}))
        shutil.copy(source / "tokenizer.json", folder)
    return folder


@contextmanager
def faster_whisper(
    python: str, weights: Path, threads: int, mode: str
) -> Iterator[tuple[Hear, int]]:
    """A way to ask it, and its process id."""
    script = Path(__file__).with_name("faster_whisper_peer.py")
    command, pipe = [python, script, weights, str(threads), mode], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as peer:

        def hear(path: Path, words: bool) -> str:
            print(json.dumps([str(path), words]), file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        yield hear, peer.pid
