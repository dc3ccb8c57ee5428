"""Voxtral Realtime at its real size, with random weights, beside transformers."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import VoxtralRealtimeForConditionalGeneration

from benchmarks.measure import arguments, compare, gaps_ms, report
from studio.audio.clip import Audio
from studio.engines.base import EngineSpec
from studio.engines.voxtral import Engine
from tests.engines.voxtral import checkpoint
from tests.engines.voxtral.checkpoint import LOOKAHEAD, PAD, STEP, babble

LEAD_IN, DELAY = 32, 6
# With the lead-in, enough to pass the encoder's window of 187.5 steps.
N_STEPS = 200


def peer_stream(model: Any, n_steps: int, what: str) -> tuple[list[int], torch.Tensor]:
    samples = np.pad(babble(n_steps * STEP), (0, DELAY * STEP + LOOKAHEAD))
    times: list[float] = []

    def clock(_: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        times.append(time.perf_counter())
        return scores

    result = checkpoint.reference_stream(model, samples, LEAD_IN, DELAY, logits_processor=[clock])
    report(what, list(1000 * np.diff(times)))
    return result


def time_steps(engine: Engine, what: str) -> None:
    """From samples on the host to a token on the host, one step at a time."""
    chunks = (Audio(chunk, 16000) for chunk in babble(N_STEPS * STEP).reshape(-1, STEP))
    report(f"studio, {what}, new stream", gaps_ms(engine.steps(chunks, DELAY))[DELAY:])
    windows = babble(N_STEPS * engine.network.framing.window).reshape(N_STEPS, -1)
    with engine.stepper(DELAY) as stepper:
        for cache in (stepper.state.audio, stepper.state.text):
            engine.on_device(cache.entries.normal_)
            engine.on_device(cache.lengths.fill_, 1_000_000)
        steps = (engine.on_device(stepper.choose, window, PAD) for window in windows)
        report(f"studio, {what}, full windows", gaps_ms(steps))


def main() -> None:
    compute, tiny = arguments(__doc__)
    with tempfile.TemporaryDirectory() as name:
        with torch.device(compute.device):
            exact = checkpoint.random_model(checkpoint.TINY if tiny else checkpoint.REAL_SIZE)
        folder = checkpoint.save(exact, Path(name), LEAD_IN)
        peer = VoxtralRealtimeForConditionalGeneration.from_pretrained(folder, dtype=torch.bfloat16)
        peer.to(compute.device)
        torch.backends.cuda.enable_cudnn_sdp(True)
        peer_stream(peer, 12, "transformers, as it comes")
        torch.backends.cuda.enable_cudnn_sdp(False)
        tokens, peer_logits = peer_stream(peer, N_STEPS, "transformers, without cuDNN's attention")
        samples = babble(N_STEPS * STEP)
        truth = checkpoint.reference_forced(exact, samples, LEAD_IN, DELAY, tokens)
        print(f"{len(set(tokens))} different tokens in {len(tokens)}")
        start = time.perf_counter()
        engine = Engine(EngineSpec("voxtral-realtime", folder, folder, compute))
    print(f"Loaded in {time.perf_counter() - start:.1f} s")
    engine.runtime.wait()
    print(f"Compiled after {time.perf_counter() - start:.1f} s")
    compare(checkpoint.forced_logits(engine, samples, DELAY, tokens), peer_logits, truth)
    time_steps(engine, "bfloat16")
    print(engine.describe())


if __name__ == "__main__":
    main()
