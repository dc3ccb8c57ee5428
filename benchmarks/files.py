"""Reading and writing large files: M4B, a dub, a PDF, a web page and subtitles.

    python -m benchmarks.files [m4b] [dub] [pdf] [web] [subtitles] [aac] [--scale 0.1]

The inputs are generated. The book and the dub repeat four sentences, which Kokoro speaks before
the timed run. The PDF and the page are timed as `say -f FILE --dry-run`, with its start-up.
`aac` is not run unless named: it compares the AAC encoder's noise with that of FFmpeg's defaults.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import textwrap
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
import psutil

from benchmarks.memory import Peak
from studio.audio import ducking, video
from studio.audio.decode import decode
from studio.audio.encode import write_audio
from studio.context import Context
from studio.sdk import SpeechStudio
from studio.text.transcript import Transcript, Word, subtitles
from studio.text.transcript.segments import split_segments
from tests.document_files import pdf as write_pdf

SPOKEN = (
    "The ferry left the north bank a little after six, with the post and eleven sheep.",
    "Nobody on board had noticed that the river was still rising.",
    "“Shall we turn back?” asked the boy, who had never crossed it before.",
    "His uncle looked at the sky for a long time, and then shook his head.",
)
RARER = "Dr. Osei", "in 1987", "for $4.50", "about 12 km", "Mara Linde", "well-known"


def sentences() -> Iterator[str]:
    """Sentences that never repeat. About one in six has a number or an abbreviation."""
    chance, words = random.Random(0), " ".join(SPOKEN[:2] + SPOKEN[3:]).replace(".", "").split()
    while True:
        chosen = [word.lower() for word in chance.choices(words, k=chance.randint(8, 28))]
        if chance.random() < 0.25:
            chosen.insert(chance.randrange(1, len(chosen)), chance.choice(RARER))
        text = " ".join(chosen).rstrip(",")
        yield f"{text[0].upper()}{text[1:]}."


@contextmanager
def timed(what: str) -> Iterator[None]:
    def used_s() -> float:
        return sum(psutil.Process().cpu_times()[:4])

    wall_s, cpu_s = time.perf_counter(), used_s()
    yield
    wall_s, cpu_s = time.perf_counter() - wall_s, used_s() - cpu_s
    print(f"{what}: {wall_s:.2f} s, {cpu_s:.2f} s of processor time", flush=True)


def dry_run(what: str, path: Path) -> None:
    command = [sys.executable, "-m", "studio", "say", "-f", path, "--dry-run"]
    with (
        timed(what),
        subprocess.Popen(command, stdout=subprocess.PIPE) as child,
        Peak(lambda: [psutil.Process(child.pid)]) as peak,
    ):
        n_words = len(child.communicate()[0].split())
    print(f"  {n_words:,} words, {peak.mb:.0f} MB")


def m4b(folder: Path, scale: float) -> None:
    chapter = "\n\n".join([" ".join(SPOKEN)] * 10)
    book = folder / "book.md"
    book.write_text(f"# Chapter\n\n{chapter}\n\n" * max(1, round(10 * scale)), "utf-8")
    with SpeechStudio() as studio:
        seconds = studio.narrate(book, folder / "book.wav")
        with timed(f"M4B of {seconds / 60:.0f} minutes"):
            studio.narrate(book, folder / "book.m4b")


def film(path: Path, seconds: int) -> Path:
    """A tiny picture at 25 frames a second, over chords and noise in stereo."""
    chance, now_s = np.random.default_rng(0), np.arange(2 * 48000) / 48000
    notes = np.sin(2 * np.pi * chance.integers(100, 2000, (2, 8, 1)) * now_s).mean(axis=1)
    sound = (0.3 * notes + chance.normal(0, 0.003, notes.shape)).astype(np.float32)
    with av.open(loop := str(path.with_name("loop.mp4")), "w") as short:
        picture = short.add_stream("mpeg4", 25, width=64, height=48)
        track = short.add_stream("aac", 48000, layout="stereo")
        frame = av.AudioFrame.from_ndarray(sound, "fltp", "stereo")
        frame.sample_rate, frame.pts = 48000, 0
        for _ in range(50):
            short.mux(picture.encode(av.VideoFrame(64, 48)))
        short.mux([*picture.encode(None), *track.encode(frame), *track.encode(None)])
    # Repeating packets is far quicker than encoding them.
    with av.open(loop) as short, av.open(str(path), "w") as whole:
        streams = {one: whole.add_stream_from_template(one) for one in short.streams}
        held = [packet for packet in short.demux() if packet.size]
        timed_packets = []
        for source, stream in streams.items():
            own, step = [one for one in held if one.stream is source], 1024
            step = step if source.type == "audio" else own[0].duration
            for n in range(int(seconds / source.time_base / step)):
                packet = av.Packet(bytes(own[n % len(own)]))
                packet.is_keyframe, packet.duration = own[n % len(own)].is_keyframe, step
                packet.pts, packet.dts, packet.time_base = n * step, n * step, source.time_base
                packet.stream = stream
                timed_packets.append((float(n * step * source.time_base), packet))
        whole.mux([packet for _, packet in sorted(timed_packets, key=lambda pair: pair[0])])
    return path


def dub(folder: Path, scale: float) -> None:
    seconds, cues = round(600 * scale), folder / "film.srt"
    rows = [
        f"{subtitles.clock(at)} --> {subtitles.clock(at + 5.8)}\n{SPOKEN[n % 4]}\n\n"
        for n, at in enumerate(range(0, seconds - 5, 6))
    ]
    (first := folder / "first.srt").write_text("".join(rows[:4]), "utf-8")
    cues.write_text("".join(rows), "utf-8")
    with SpeechStudio() as studio:
        # A short run under the same name makes the takes.
        studio.dub(film(folder / "film.mp4", 30), folder / "dub.mp4", subtitles=first)
        source = film(folder / "film.mp4", seconds)
        with timed(f"Dub of {seconds / 60:.0f} minutes"):
            studio.dub(source, folder / "dub.mp4", subtitles=cues)


def pdf(folder: Path, scale: float) -> None:
    text, pages = sentences(), []
    for number in range(1, round(537 * scale) + 1):
        page, y = [(60, 40, 8, "Tales of the Ford"), (290, 780, 8, str(number))], 70
        for _ in range(6):
            for row in textwrap.wrap(" ".join(next(text) for _ in range(5)), 88):
                page.append((60, y := y + 12, 9, row))
            y += 12
        pages.append(page)
    dry_run(f"PDF of {len(pages)} pages", write_pdf(folder / "a.pdf", pages))


def web(folder: Path, scale: float) -> None:
    row = "<div class=r><span></span><i></i></div>"
    rows = row * round(19e6 * scale / len(row))
    (path := folder / "a.html").write_text(
        f"<html><body><main><p>{' '.join(SPOKEN)}</p>{rows}</main></body></html>", "utf-8"
    )
    dry_run(f"Web page of {19 * scale:.0f} MB", path)


def captions(folder: Path, scale: float) -> None:
    text, words, at_s = sentences(), [], 0.0
    while at_s < 3 * 3600 * scale:
        for word in next(text).split():
            words.append(Word(f" {word}", at_s, at_s := at_s + 0.08 * len(word)))
        at_s += 0.4
    transcript = Transcript(tuple(split_segments(words)), "en", at_s)
    with timed(f"VTT of {at_s / 3600:.1f} hours, {len(words):,} words"):
        subtitles.render(transcript, "vtt")


def noise(clean: np.ndarray, coded: np.ndarray, rate: int) -> str:
    """SNR, and the noise-to-mask ratio under a simple masking model on the Bark scale."""
    hertz = np.fft.rfftfreq(1024, 1 / rate)
    bark = (13 * np.arctan(0.00076 * hertz) + 3.5 * np.arctan((hertz / 7500) ** 2)).astype(int)

    def bands(samples: np.ndarray) -> np.ndarray:
        frames = np.lib.stride_tricks.sliding_window_view(samples, 1024)[::512] * np.hanning(1024)
        return np.abs(np.fft.rfft(frames)) ** 2 @ (bark[:, None] == np.arange(24))

    signal, error = bands(clean), bands(coded[: len(clean)] - clean)
    above = np.arange(24) - np.arange(24)[:, None]
    mask = signal @ 10 ** ((np.where(above >= 0, -10, 25) * above - 12) / 10) + 1e-5
    sounding = signal.sum(axis=1) > 1e-3 * signal.sum(axis=1).mean()
    snr, nmr = 10 * np.log10([signal.sum() / error.sum(), (error / mask)[sounding].mean()])
    return f"SNR {snr:.1f} dB, noise-to-mask ratio {nmr:.1f} dB"


def aac(folder: Path, scale: float) -> None:
    with SpeechStudio() as studio:
        (text := folder / "a.txt").write_text(" ".join(SPOKEN * 2), "utf-8")
        studio.narrate(text, folder / "a.wav")
    speech, voice = decode(folder / "a.wav"), decode(folder / "a.wav", 48000)
    source = video.Video(film(folder / "film.mp4", int(voice.seconds)), "film")

    def left(path: Path) -> np.ndarray:
        with av.open(str(path)) as file:
            return np.concatenate([frame.to_ndarray()[0] for frame in file.decode(audio=0)])

    for name, fast in (("FFmpeg's defaults", "false"), ("Speech Studio", "true")):
        os.environ["STUDIO_FAST_AAC"] = fast
        write_audio(out := folder / "a.m4b", [speech], "m4b", speech.rate)
        size = f"{out.stat().st_size // 1000} kB"
        print(f"{name}, M4B: {noise(speech.samples, left(out), speech.rate)}, {size}")
        for keep in (True, False):
            out, spans = folder / "a.mp4", [(0.0, voice.seconds)]
            how = {"keep_original": keep, "captions": [], "context": Context()}
            video.write(source, out, [voice], spans, **how)
            under = left(source.path)[: len(voice.samples)]
            gain = 10 ** (ducking.DUCKED_DB / 20) if keep else 0
            clean = voice.samples[: len(under)] + gain * under
            size = f"{out.stat().st_size // 1000} kB"
            kind = "ducked" if keep else "dropped"
            print(f"{name}, dub with the original {kind}: {noise(clean, left(out), 48000)}, {size}")


def main() -> None:
    jobs = {"m4b": m4b, "dub": dub, "pdf": pdf, "web": web, "subtitles": captions}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(jobs))
    parser.add_argument("--scale", type=float, default=1.0, help="Of each input's size")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in args.jobs:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["STUDIO_HOME"] = str(Path(folder, "home"))
            (jobs | {"aac": aac})[name](Path(folder), args.scale)


if __name__ == "__main__":
    main()
