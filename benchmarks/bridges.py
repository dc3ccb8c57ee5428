"""How soon a Realtime turn's text comes, and how soon `dictate` is listening."""

import argparse
import base64
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles

import numpy as np
from openai import OpenAI

from benchmarks.corpus import MODEL, Clip, english_clips, word_errors
from studio.audio.clip import Audio
from studio.audio.resample import resample
from studio.server import Server
from studio.settings import load_settings
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.studio import Studio

RATE, BLOCK = 24000, 480
LONGEST_S, GAP_S = 8.0, 1.3


def speech_end_s(audio: Audio) -> float:
    """The end of the last 20 ms that are within 30 dB of the loudest."""
    rows = audio.samples[: len(audio.samples) // BLOCK * BLOCK].reshape(-1, BLOCK)
    level = rows.std(axis=1)
    return float(np.flatnonzero(level > level.max() / 31.6)[-1] + 1) * BLOCK / RATE


def turns(url: str, clips: list[Clip]) -> tuple[list[float], list[float], list[str]]:
    """Feed the clips in real time. For each: when its turn ended, when its text came, and that."""
    sounds = [resample(clip.audio, RATE) for clip in clips]
    gap = Audio.silence(GAP_S, RATE)
    starts = np.cumsum([0, *(sound.seconds + GAP_S for sound in sounds)])
    pcm = Audio.join(part for sound in sounds for part in (sound, gap)).to_pcm16()
    texts, done_at, clip_of = [""] * len(clips), [0.0] * len(clips), {}
    stopped_at = list(done_at)
    client = OpenAI(base_url=f"{url}/v1", api_key="unused")
    with client.realtime.connect(model=MODEL) as socket, ThreadPoolExecutor(1) as pool:
        socket.session.update(session={"type": "transcription"})
        time.sleep(2)
        began = time.perf_counter()

        def talk() -> None:
            for at in range(0, len(pcm), 2 * BLOCK):
                time.sleep(max(0, began + (at / 2 + BLOCK) / RATE - time.perf_counter()))
                audio = base64.b64encode(pcm[at : at + 2 * BLOCK]).decode()
                socket.input_audio_buffer.append(audio=audio)
            time.sleep(2)
            socket.close()

        pool.submit(talk)
        for event in socket:
            if event.type.endswith("speech_started"):
                clip_of[event.item_id] = (
                    np.searchsorted(starts, event.audio_start_ms / 1000 + 0.5) - 1
                )
            elif event.type.endswith("speech_stopped"):
                stopped_at[clip_of[event.item_id]] = time.perf_counter() - began
            elif event.type.endswith("completed"):
                texts[clip_of[event.item_id]] += f" {event.transcript}"
                done_at[clip_of[event.item_id]] = time.perf_counter() - began
    ends = starts[:-1] + [speech_end_s(sound) for sound in sounds]
    return list(stopped_at - ends), list(done_at - ends), texts


def dictation_start_s(home: Path) -> float:
    """From starting the command until it says that the microphone is open."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "studio", "dictate"]
    env = os.environ | {"STUDIO_HOME": str(home)}
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        line, seconds = process.stderr.readline(), time.perf_counter() - began
        process.kill()
    if not line.startswith("Listening"):
        sys.exit(line)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a folder of clips with a manifest.tsv")
    parser.add_argument("--clips", type=int, default=12, help=f"of up to {LONGEST_S:g} s")
    given = parser.parse_args()
    clips = [clip for clip in english_clips(given.speech) if clip.audio.seconds <= LONGEST_S]
    clips = clips[:: max(1, len(clips) // given.clips)][: given.clips]
    with Studio(load_settings(port=0)) as studio:
        server = Server(studio, page=False)
        with server.running():
            whole = [transcribe(studio, c.audio, model=MODEL, priority="live").text for c in clips]
            stops, waits, texts = turns(server.url, clips)
            print(f"A turn's text after its speech, in s: median {median(waits):.2f}, ", end="")
            print(f"9 in 10 within {quantiles(waits, n=10)[-1]:.2f}, of {len(waits)}")
            print(f"Of that, {median(stops):.2f} is the wait for silence. After the turn: ", end="")
            print(f"{median(np.subtract(waits, stops)):.2f}")
            for name, heard in ("turns", texts), ("files", whole):
                print(f"Word errors of {name}: {word_errors([c.text for c in clips], heard):.1f}%")
            starts = [dictation_start_s(studio.settings.home) for _ in range(7)]
            print(f"dictate is listening after {median(starts):.2f} s (median of {len(starts)})")


if __name__ == "__main__":
    main()
