"""Writes real-size random checkpoints, and runs the makers' code and faster-qwen3-tts on them.

`python -m benchmarks.qwen3_tts.peer FOLDER`, where `faster-qwen3-tts` is installed.
"""

import statistics
import sys
import time
from pathlib import Path
from typing import Any

import torch
import transformers

from tests.engines.qwen3_tts import cases, checkpoints, makers

CASE = cases.CASES["instructed"]
SENTENCE = "The quick brown fox jumps over the lazy dog, and then it runs off into the quiet woods."


def forced(model: Any, codes: torch.Tensor) -> dict[str, torch.Tensor]:
    """The reference implementation's logits and audio, teacher-forced with `codes`."""
    talker, logits = model.model.talker, []
    wanted = codes.flatten().tolist()

    def overrule(_: object, __: object, scores: torch.Tensor) -> torch.Tensor:
        logits.append(scores[0, -1].float().cpu())
        only = torch.zeros_like(scores)
        only[..., wanted[(len(logits) - 1) % len(wanted)]] = 100
        return only

    for head in (talker.codec_head, *talker.code_predictor.lm_head):
        head.register_forward_hook(overrule)
    result = makers.run(model, CASE)
    assert result["codes"].tolist() == codes.tolist()
    return {"bfloat16": torch.cat(logits[: len(wanted)]), "bfloat16 samples": result["samples"]}


def references(folder: Path) -> dict[str, Any]:
    load = checkpoints.import_makers().Qwen3TTSModel.from_pretrained
    exact = makers.run(load(str(folder), device_map="cuda", dtype=torch.float32), CASE)
    codes = exact["codes"].cpu()
    rounded = load(str(folder), device_map="cuda", dtype=torch.bfloat16)
    return {
        "codes": codes,
        "samples": exact["samples"],
        "truth": torch.cat(exact["logits"][: codes.numel()]).cpu(),
        **forced(rounded, codes),
    }


def time_peer(folder: Path) -> dict[str, float]:
    from faster_qwen3_tts import FasterQwen3TTS

    peer = FasterQwen3TTS.from_pretrained(str(folder))

    def stream(n_frames: int, chunk: int) -> Any:
        return peer.generate_custom_voice_streaming(
            SENTENCE, "ryan", "English", max_new_tokens=n_frames, chunk_size=chunk
        )

    def first_ms() -> float:
        start = time.perf_counter()
        next(stream(8, 1))
        return 1000 * (time.perf_counter() - start)

    list(stream(24, 12))
    frames = [timing["decode_ms"] / timing["chunk_steps"] for *_, timing in stream(96, 12)]
    firsts = [first_ms() for _ in range(7)]
    return {"frame_ms": statistics.median(frames), "first_ms": statistics.median(firsts)}


def main(root: Path) -> None:
    # cuDNN's attention builds a plan for every new length, which would slow the peer unfairly.
    torch.backends.cuda.enable_cudnn_sdp(False)
    # The peer's port reads this, which transformers 5 has moved. Only cloning runs that encoder.
    transformers.MimiConfig.rope_theta = 10_000.0
    for size in ("1b7", "0b6"):
        folder = root / size
        corpus = [cases.ENGLISH, SENTENCE]
        checkpoints.write(folder, "custom_voice", size, corpus, real=True, device="cuda")
        found = time_peer(folder)
        print(f"faster-qwen3-tts, {size}: {found}", flush=True)
        torch.save(found | (references(folder) if size == "1b7" else {}), folder / "peer.pt")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
