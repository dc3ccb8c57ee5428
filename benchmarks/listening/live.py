"""Live captions, fed at speaking pace through the socket, beside whole files and WhisperLiveKit."""

import base64
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median, quantiles

import numpy as np
from rapidfuzz.distance import LCSseq
from websockets.sync.client import ClientConnection, connect

from benchmarks.corpus import (
    Clip,
    arguments,
    english_clips,
    last_words_kept,
    word_errors,
)
from benchmarks.listening.peers import peer_weights
from studio.audio.clip import Audio
from studio.engines.protocols.asr import RATE
from studio.server import Server
from studio.settings import load_settings
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.studio import Studio
from studio.text.compare.alignment import units
from studio.text.transcript import Transcript

BLOCK_S = 0.08


@dataclass(frozen=True)
class Screen:
    """What a reader saw, this long after the audio began."""

    at_s: float
    settled: str
    unsettled: str = ""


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

    def texts(self, ws: ClientConnection) -> Iterator[tuple[str, str]]:
        settled = ""
        while (event := json.loads(ws.recv()))["type"] != "transcription.done":
            if event["type"] == "error":
                raise RuntimeError(event["error"])
            settled += event.get("delta", "")
            if event["type"] == "transcription.partial":
                yield settled, event["text"]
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

    def texts(self, ws: ClientConnection) -> Iterator[tuple[str, str]]:
        settled = unsettled = ""
        while (event := json.loads(ws.recv())).get("type") != "ready_to_stop":
            settled = " ".join(line["text"] or "" for line in event["lines"])
            yield settled, (unsettled := event["buffer_transcription"])
        yield f"{settled} {unsettled}", ""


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
            time.sleep(paced * max(0, start + end_s - time.perf_counter()))
            peer.send(ws, audio.cut(at_s, end_s).to_pcm16())
        peer.stop(ws)
        return screens.result()


def delays(whole: Transcript, screens: list[Screen], settled: bool) -> list[float]:
    """From each word's end, as the whole file times it, until a screen first has it in place."""
    words = [(unit.key, w) for s in whole.segments for w in s.words for unit in units(w.text)]
    found: dict[int, float] = {}
    for screen in screens:
        text = screen.settled if settled else screen.settled + screen.unsettled
        begun = [key for key, word in words if word.start_s < screen.at_s]
        for step in LCSseq.opcodes(begun, [unit.key for unit in units(text)]):
            for n in range(step.src_start, step.src_end) if step.tag == "equal" else ():
                found.setdefault(n, screen.at_s - words[n][1].end_s)
    return list(found.values())


def spread(seconds: list[float]) -> str:
    return f"median {median(seconds):.2f} s, 90th percentile {quantiles(seconds, n=10)[-1]:.2f} s"


def accuracy(name: str, clips: list[Clip], texts: list[str]) -> None:
    errors, kept = word_errors([clip.text for clip in clips], texts), last_words_kept(clips, texts)
    print(f"{name}: {errors:.1f}% word errors; last word right in {kept} of {len(clips)}")


def run(name: str, peer: Ours | LiveKit, clips: list[Clip], wholes: list[Transcript]) -> None:
    feed(peer, clips[0].audio.cut(0, 3), paced=False)
    runs = [feed(peer, clip.audio) for clip in clips]
    accuracy(name, clips, texts := [screens[-1].settled for screens in runs])
    for whole, text in zip(wholes, texts, strict=True):
        if word_errors([whole.text], [text]):
            print(f"  file: {whole.text}\n  live:  {text.strip()}", file=sys.stderr)
    for label, settled in [("first shown", False), ("settled", True)]:
        pairs = zip(wholes, runs, strict=True)
        print(f"  {label}: {spread([s for pair in pairs for s in delays(*pair, settled)])}")
    stops = [run[-1].at_s - clip.audio.seconds for run, clip in zip(runs, clips, strict=True)]
    print(f"  final text after Stop: {spread(stops)}, longest {max(stops):.2f} s", flush=True)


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
    given = arguments(__doc__).parse_args()
    clips = english_clips(given.speech)[:: given.every]
    with Studio(load_settings(threads=given.threads, port=0)) as studio:
        wholes = [transcribe(studio, clip.audio, model=given.model, words=True) for clip in clips]
        accuracy("Whole files", clips, [whole.text for whole in wholes])
        with (server := Server(studio)).running():
            run("Speech Studio, live", ours := Ours(server.url, given.model), clips, wholes)
            for name, audio in no_speech().items():
                shown = {s.settled + s.unsettled for s in feed(ours, audio, paced=False)}
                print(f"  a minute of {name}: {len(units(' '.join(shown)))} words")
        if given.peers:
            with live_kit(studio, given.peers, given.model, given.threads) as theirs:
                run("WhisperLiveKit", theirs, clips, wholes)


if __name__ == "__main__":
    main()
