"""Kokoro and Piper through the HTTP route, beside the bare engines. Needs `kokoro-onnx`."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import numpy as np

from benchmarks.kokoro import SENTENCE
from benchmarks.memory import Peak
from benchmarks.quality import distill_mos
from studio.audio.decode import decode
from studio.server import Server
from studio.settings import load_settings
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.studio import Studio

PARAGRAPH = f"{SENTENCE} Nobody argued. The youngest of them went to find some rope. {SENTENCE}"
THREADS, ROUNDS = 2, 3
# Yields the length in seconds of each piece of audio as it comes.
Speaker = Callable[[str], Iterator[float]]


# The peers and torch are imported late, so that they are no part of the studio's memory.
def session(model: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def bare_kokoro(folder: Path, scratch: Path) -> Speaker:
    from kokoro_onnx import Kokoro

    from studio.engines.kokoro.styles import Styles

    styles = Styles(folder / "voices")
    table = np.array([styles.blend({"af_heart": 1}, n + 1)[None] for n in range(510)])
    np.savez(scratch / "voices.npz", af_heart=table)
    peer = Kokoro.from_session(session(folder / "onnx/model.onnx"), str(scratch / "voices.npz"))

    def speak(text: str) -> Iterator[float]:
        # Its stream also makes up to 510 phonemes at a time, so this sentence comes whole.
        samples, rate = peer.create(text, "af_heart")
        yield samples.size / rate

    return speak


def bare_piper(model: Path) -> Speaker:
    from piper import PiperConfig, PiperVoice

    config = PiperConfig.from_dict(json.loads(model.with_suffix(".onnx.json").read_text("utf-8")))
    voice = PiperVoice(session(model), config)
    return lambda text: (len(c.audio_float_array) / c.sample_rate for c in voice.synthesize(text))


def ours(client: httpx.Client, model: str) -> Speaker:
    def speak(text: str) -> Iterator[float]:
        body = {
            "model": model,
            "input": text,
            "voice": "default",
            "response_format": "pcm",
            "stream": True,
        }
        with client.stream("POST", "/v1/audio/speech", json=body) as reply:
            yield from (len(data) / 48000 for data in reply.raise_for_status().iter_bytes())

    return speak


def recorded(client: httpx.Client, model: str, path: Path) -> Path:
    body = {"model": model, "input": PARAGRAPH, "voice": "default", "response_format": "wav"}
    path.write_bytes(client.post("/v1/audio/speech", json=body).raise_for_status().content)
    return path


def timed(speak: Speaker, text: str) -> tuple[float, float, float]:
    """Until the first sound, until the last, and the longest that a player would run dry."""
    time.sleep(0.3)
    start = time.perf_counter()
    times, lengths = np.array([(time.perf_counter() - start, s) for s in speak(text)]).T
    return times[0], times[-1], (times - times[0] - (lengths.cumsum() - lengths)).max()


def beside(mine: Speaker, peer: Speaker, text: str) -> np.ndarray:
    for speak in (mine, peer):
        timed(speak, "Both are warm now.")
    rounds = [[timed(speak, text) for speak in (mine, peer)] for _ in range(ROUNDS)]
    return np.array(rounds).transpose(2, 1, 0)


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as name,
        Studio(load_settings(home=Path(name), threads=THREADS, port=0)) as studio,
    ):
        kokoro, piper = (studio.models.card(model) for model in ("kokoro", "piper-ljspeech"))
        with (
            (server := Server(studio)).running(),
            httpx.Client(base_url=server.url, timeout=120, trust_env=False) as client,
        ):
            with Peak() as peak:
                timed(ours(client, "kokoro"), PARAGRAPH)
                take = recorded(client, "kokoro", Path(name, "take.wav"))
                transcribe(studio, take, model="whisper-base")
            print(f"The page, Kokoro and Whisper base at work: {peak.mb:.0f} MB at the peak")
            print(*(f"  {w.model} now holds {w.memory_mb} MB" for w in studio.models.workers()))
            studio.models.pull(piper).wait()
            peers = {
                "kokoro": bare_kokoro(studio.models.weights.folder(kokoro), Path(name)),
                piper.id: bare_piper(studio.models.weights.folder(piper) / piper.options["model"]),
            }
            for model, peer in peers.items():
                mine, theirs = map(median, beside(ours(client, model), peer, PARAGRAPH)[1])
                print(
                    f"{model}: {mine:.2f} s, bare {theirs:.2f} s, {theirs / mine:.2f} times as fast"
                )
            first, _, gaps = beside(ours(client, "kokoro"), peers["kokoro"], SENTENCE)
            mine, theirs = map(median, first)
            print(
                f"First sound: {mine:.2f} s, kokoro-onnx {theirs:.2f} s, {theirs / mine:.1f} times"
            )
            print(f"Longest gap afterwards: {gaps[0].max():.2f} s")
            for model in peers:
                audio = decode(recorded(client, model, take))
                print(f"{model}: Distill-MOS {distill_mos([audio]):.2f}")


if __name__ == "__main__":
    main()
