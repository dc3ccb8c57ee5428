"""Live captions, fed at speaking pace through the socket, beside whole files and WhisperLiveKit."""

import base64
import json
import os
import socket
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import psutil
from rapidfuzz.distance import LCSseq
from websockets.sync.client import ClientConnection, connect

from benchmarks.corpus import (
    Clip,
    arguments,
    english_clips,
    last_words_kept,
)
from benchmarks.listening.peers import peer_weights
from benchmarks.listening.scores import wer
from benchmarks.listening.sounds import unbroken
from studio.audio.clip import Audio
from studio.engines.protocols.asr import RATE
from studio.server import Server
from studio.settings import load_settings
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.studio import Studio
from studio.text.compare.alignment import compare, units
from studio.text.transcript import Transcript

BLOCK_S = 0.08


@dataclass(frozen=True)
class Screen:
    """What a reader saw, this long after the audio began."""

    at_s: float
    final: str
    partial: str = ""
    backlog_s: float = 0.0


class Ours:
    def __init__(self, url: str, model: str) -> None:
        self.url, self._model = f"ws{url.removeprefix('http')}/v1/realtime", model

    def start(self, ws: ClientConnection) -> None:
        ws.send(json.dumps({"type": "session.update", "model": self._model, "store": False}))
        ws.send(json.dumps({"type": "input_audio_buffer.commit"}))

    def send(self, ws: ClientConnection, pcm: bytes) -> None:
        audio = base64.b64encode(pcm).decode()
        ws.send(json.dumps({"type": "input_audio_buffer.append", "audio": audio}))

    def stop(self, ws: ClientConnection) -> None:
        ws.send(json.dumps({"type": "input_audio_buffer.commit", "final": True}))

    def texts(self, ws: ClientConnection) -> Iterator[tuple]:
        final = ""
        while (event := json.loads(ws.recv()))["type"] != "transcription.done":
            if event["type"] == "error":
                raise RuntimeError(event["error"])
            final += event.get("delta", "")
            if event["type"] == "transcription.partial":
                yield final, event["text"], event["backlog_s"]
        yield event["text"], ""


class LiveKit:
    def __init__(self, port: int) -> None:
        self.url = f"ws://127.0.0.1:{port}/asr"

    def start(self, ws: ClientConnection) -> None:
        ws.recv()

    def send(self, ws: ClientConnection, pcm: bytes) -> None:
        ws.send(pcm)

    def stop(self, ws: ClientConnection) -> None:
        ws.send(b"")

    def texts(self, ws: ClientConnection) -> Iterator[tuple]:
        final = partial = ""
        while (event := json.loads(ws.recv())).get("type") != "ready_to_stop":
            final = " ".join(line["text"] or "" for line in event["lines"])
            yield final, (partial := event["buffer_transcription"])
        yield f"{final} {partial}", ""


@contextmanager
def live_kit(studio: Studio, python: str, model: str, threads: int) -> Iterator[LiveKit]:
    """Its default policy and settings, on the same weights, and told that the speech is English."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = {
        "--host": "127.0.0.1",
        "--port": port,
        "--language": "en",
        "--warmup-file": "",
        "--encoder-model-path": peer_weights(studio, python, model),
        "--decoder-model-path": studio.models.weights.folder(studio.models.card(model)),
    }
    command = [python, "-m", "whisperlivekit.basic_server", "--pcm-input"]
    command += [str(part) for option in options.items() for part in option]
    env = {**os.environ, "OMP_NUM_THREADS": str(threads), "HF_HUB_OFFLINE": "1"}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as server:
        try:
            while not _answers(port):
                if server.poll() is not None:
                    raise SystemExit("WhisperLiveKit did not start.")
                time.sleep(0.5)
            yield LiveKit(port)
        finally:
            server.terminate()


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def feed(peer: Ours | LiveKit, audio: Audio, paced: bool = True) -> list[Screen]:
    """Each block is sent when a microphone would have filled it. Stop follows the last at once."""
    with connect(peer.url, proxy=None) as ws, ThreadPoolExecutor(1) as pool:
        peer.start(ws)
        start = time.perf_counter()
        screens = pool.submit(
            lambda: [Screen(time.perf_counter() - start, *texts) for texts in peer.texts(ws)]
        )
        for at_s in np.arange(0, audio.seconds, BLOCK_S):
            end_s = min(at_s + BLOCK_S, audio.seconds)
            if paced:
                time.sleep(max(0, start + end_s - time.perf_counter()))
            peer.send(ws, audio.cut(at_s, end_s).to_pcm16())
        peer.stop(ws)
        return screens.result()


def delays(whole: Transcript, screens: list[Screen], final: bool) -> list[float]:
    """From each word's end, as the whole file times it, until a screen first has it in place."""
    words = [(unit.key, w) for s in whole.segments for w in s.words for unit in units(w.text)]
    found: dict[int, float] = {}
    for screen in screens:
        text = screen.final if final else screen.final + screen.partial
        begun = [key for key, word in words if word.start_s < screen.at_s]
        for step in LCSseq.opcodes(begun, [unit.key for unit in units(text)]):
            for n in range(step.src_start, step.src_end) if step.tag == "equal" else ():
                found.setdefault(n, screen.at_s - words[n][1].end_s)
    return list(found.values())


def spread(seconds: list[float]) -> str:
    return f"median {np.median(seconds):.2f} s, 90th percentile {np.percentile(seconds, 90):.2f} s"


def accuracy(name: str, clips: list[Clip], texts: list[str]) -> None:
    errors, kept = wer([clip.text for clip in clips], texts), last_words_kept(clips, texts)
    print(f"{name}: WER {errors:.1f}%; last word right in {kept} of {len(clips)}")


def report(
    name: str, clips: list[Clip], wholes: list[Transcript], runs: list[list[Screen]]
) -> None:
    accuracy("As files", clips, [whole.text for whole in wholes])
    accuracy(name, clips, texts := [screens[-1].final for screens in runs])
    for whole, text in zip(wholes, texts, strict=True):
        for change in compare(whole.text, text, "en").differences:
            print(f"  file: {change.expected}, live: {change.heard}", file=sys.stderr)
    for label, final in [("first shown", False), ("final", True)]:
        pairs = zip(wholes, runs, strict=True)
        print(f"  {label}: {spread([s for pair in pairs for s in delays(*pair, final)])}")
    stops = [run[-1].at_s - clip.audio.seconds for run, clip in zip(runs, clips, strict=True)]
    print(f"  final text after Stop: {spread(stops)}, longest {max(stops):.2f} s")
    by_minute: dict[int, float] = defaultdict(float)
    for screen in (screen for run in runs for screen in run):
        minute = int(screen.at_s // 60)
        by_minute[minute] = max(by_minute[minute], screen.backlog_s)
    backlogs = ", ".join(f"{seconds:.1f}" for _, seconds in sorted(by_minute.items()))
    print(f"  longest backlog in each minute: {backlogs} s", flush=True)


def run(name: str, peer: Ours | LiveKit, clips: list[Clip], wholes: list[Transcript]) -> None:
    feed(peer, clips[0].audio.cut(0, 3), paced=False)
    report(name, clips, wholes, [feed(peer, clip.audio) for clip in clips])


def no_speech() -> dict[str, Audio]:
    time_s = np.arange(60 * RATE) / RATE
    noise = np.random.default_rng(0).standard_normal(len(time_s))
    sounds = {
        "silence": 0 * time_s,
        "hum": sum(0.1 / n * np.sin(2 * np.pi * 50 * n * time_s) for n in (1, 2, 3, 5)),
        "quiet noise": 0.003 * noise,
        "loud noise": 0.1 * noise,
    }
    return {name: Audio(sound.astype(np.float32), RATE) for name, sound in sounds.items()}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--minutes", type=float, help="one stream of speech without a pause")
    given = parser.parse_args()
    clips = english_clips(given.speech)[:: given.every]
    clips = [unbroken(clips, given.minutes)] if given.minutes else clips
    with Studio(load_settings(threads=given.threads, port=0)) as studio:
        wholes = [transcribe(studio, clip.audio, model=given.model, words=True) for clip in clips]
        studio.models.unload(studio.models.card(given.model))
        with (server := Server(studio)).running():
            run("Speech Studio, live", ours := Ours(server.url, given.model), clips, wholes)
            worker = psutil.Process(studio.models.workers(given.model)[0].pid)
            print(f"  the worker's memory afterwards: {worker.memory_info().rss / 1e6:.0f} MB")
            for name, audio in no_speech().items():
                shown = {s.final + s.partial for s in feed(ours, audio, paced=False)}
                print(f"  a minute of {name}: {len(units(' '.join(shown)))} words")
        if given.peers:
            with live_kit(studio, given.peers, given.model, given.threads) as theirs:
                run("WhisperLiveKit", theirs, clips, wholes)


if __name__ == "__main__":
    main()
