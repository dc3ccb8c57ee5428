"""The checkpoints of our own engine's tests, with the attention heads that the server needs."""

import json
import sys
from pathlib import Path
from unittest.mock import patch

from tests.engines.qwen3_tts import cases, checkpoints


def write(folder, kind, size):
    talker, predictor, speaker, decoder, encoder = checkpoints.shapes(size, real=False)
    talker |= {"head_dim": 128, "num_attention_heads": 2, "num_key_value_heads": 1}
    # As published. The server decodes each chunk with only this many frames of context.
    decoder |= {"sliding_window": 72}
    shapes = (talker, predictor, speaker, decoder, encoder)
    with patch.object(checkpoints, "shapes", return_value=shapes):
        checkpoints.write(folder, kind, size, [cases.ENGLISH])
    config = json.loads((folder / "config.json").read_text())
    config["talker_config"]["rope_scaling"]["mrope_section"] = [24, 20, 20]
    (folder / "config.json").write_text(json.dumps(config))


if __name__ == "__main__":
    write(Path(sys.argv[1]), *sys.argv[2:])
