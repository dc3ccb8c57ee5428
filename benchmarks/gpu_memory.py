"""A proofed render and a spoken conversation with the GPU capped, at real sizes and random weights.

`python -m benchmarks.gpu_memory FOLDER WHISPER SPEECH`, where `qwen_tts` imports. WHISPER is the
folder of Whisper base, for its tokenizer, and SPEECH a short recording. The caps run side by side,
so the card needs 64 GB.
"""

import argparse
import json
import multiprocessing
import shutil
import subprocess
import threading
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from pathlib import Path

from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.context import Context, Notice
from studio.documents import read_text
from studio.settings import load_settings
from studio.tasks.converse import Conversation, ConverseOptions, Question
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.projects import create_project, render
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.studio import Studio

LARGE, SMALL = "qwen3-tts-1.7b-customvoice", "qwen3-tts-0.6b-customvoice"
# Width, heads, encoder layers, decoder layers and mels.
WHISPERS = {
    "whisper-base": (512, 8, 6, 6, 80),
    "whisper-small": (768, 12, 12, 12, 80),
    "whisper-large-v3-turbo": (1280, 20, 32, 4, 128),
}
CHATS = {"qwen3-0.6b": 1024, "qwen3-1.7b": 2048}
MODELS = (LARGE, SMALL, *WHISPERS, *CHATS)
# The last is also told that the 1.7B is smaller than it is, so that it really runs out.
CAPS_GB = (6, 8, 12, 16, 5)
WORDS = "the quick brown fox jumps over a lazy dog and then runs off into the quiet woods".split()  # noqa: SIM905


def write(model: str, root: Path, whisper: Path, device: str) -> None:
    import torch
    import transformers

    from tests.engines.chat import checkpoint
    from tests.engines.qwen3_tts import checkpoints

    folder = root / model
    if model in (LARGE, SMALL):
        transformers.MimiConfig.rope_theta = 10_000.0
        size = "1b7" if model == LARGE else "0b6"
        checkpoints.write(folder, "custom_voice", size, WORDS * 9, real=True, device=device)
        return
    torch.set_default_device(device)
    torch.set_default_dtype(torch.bfloat16)
    if hidden := CHATS.get(model):
        sizes = checkpoint.QWEN3_1_7B | {"hidden_size": hidden, "intermediate_size": 3 * hidden}
        checkpoint.random_checkpoint(sizes, folder)
        tokenizer = json.loads((folder / "tokenizer.json").read_text("utf-8"))
        vocabulary = tokenizer["model"]["vocab"]
        vocabulary |= {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
        for number in range(len(vocabulary), sizes["vocab_size"]):
            vocabulary["Ġ" + "".join("aeioulmnrs"[int(digit)] for digit in str(number))] = number
        (folder / "tokenizer.json").write_text(json.dumps(tokenizer), "utf-8")
        return
    width, heads, encoder, decoder, mels = WHISPERS[model]
    config = transformers.WhisperConfig(
        num_mel_bins=mels, d_model=width, encoder_layers=encoder, decoder_layers=decoder,
        encoder_attention_heads=heads, decoder_attention_heads=heads,
        encoder_ffn_dim=4 * width, decoder_ffn_dim=4 * width,
    )  # fmt: skip
    network = transformers.WhisperForConditionalGeneration(config).requires_grad_(False)
    generation = json.loads((whisper / "generation_config.json").read_text("utf-8"))
    # It says a dozen words, surely, whatever it hears: each position stands for one token.
    tokens, positions = network.model.decoder.embed_tokens, network.model.decoder.embed_positions
    positions.weight.copy_(200 * tokens.weight[generation["eos_token_id"]])
    positions.weight[:16] = 200 * tokens.weight[[264, 293, 281, 295, 300, 309, 321, 341] * 2]
    network.save_pretrained(folder)
    del generation["alignment_heads"]
    (folder / "generation_config.json").write_text(json.dumps(generation), "utf-8")
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copyfile(whisper / name, folder / name)


class Meter:
    """What the driver says that the studio's workers hold, and which processes they were."""

    def __init__(self, studio: Studio) -> None:
        self.peak_mb, self.each_mb = 0, defaultdict[str, int](int)
        self.processes = defaultdict[str, set[int]](set)
        threading.Thread(target=self._watch, args=(studio,), daemon=True).start()

    def _watch(self, studio: Studio) -> None:
        query = ["--query-compute-apps=pid,used_memory", "--format=csv,noheader,nounits"]
        while True:
            lines = subprocess.check_output(["nvidia-smi", *query], text=True).splitlines()
            used = {int(pid): int(mb) for pid, mb in (line.split(",") for line in lines)}
            workers = studio.models.workers()
            self.peak_mb = max(self.peak_mb, sum(used.get(one.pid, 0) for one in workers))
            for one in workers:
                self.processes[one.model].add(one.pid)
                self.each_mb[one.model] = max(self.each_mb[one.model], used.get(one.pid, 0))
            time.sleep(0.2)


def trial(cap_gb: int, root: Path, recording: Path) -> str:
    home, folders = root / f"home-{cap_gb}", {model: root / model for model in MODELS}
    shutil.rmtree(home, ignore_errors=True)
    places = {"home": home, "cache_dir": home / "cache", "model_folders": folders}
    settings = load_settings(**places, gpu_memory_gb=cap_gb, auto_download=False, threads=3)
    with Studio(settings) as studio:
        cards = studio.catalog.cards
        for model in MODELS:
            # Random weights say nothing that would pass, and never stop.
            pace = {"spare_s": 0.0, "longest_s_per_letter": 0.065}
            changes = {"first_load_check": False, "options": cards[model].options | pace}
            understated = {"gpu_memory_mb": 3000} if (cap_gb, model) == (5, LARGE) else {}
            cards[model] = cards[model].model_copy(update=changes | understated)
        meter, start = Meter(studio), time.perf_counter()
        notices = work(studio, decode(recording, 16000))
        lines = [f"== {cap_gb} GB: peak {meter.peak_mb} MB, in {time.perf_counter() - start:.0f} s"]
        running = {worker.model: worker.running for worker in studio.models.workers()}
        for model, processes in meter.processes.items():
            size_mb = meter.each_mb[model]
            lines.append(f"{model}: {len(processes)} load, {size_mb} MB, {running.get(model)}")
        lines += dict.fromkeys(
            notice for notice in notices if "GPU" in notice or "memory" in notice
        )
        assert 0 < meter.peak_mb <= cap_gb * 1024, lines
        # The 0.6B that takes over leaves Whisper no room, so it is loaded again on the CPU.
        assert cap_gb == 5 or all(len(pids) == 1 for pids in meter.processes.values()), lines
        return "\n".join(lines)


def work(studio: Studio, speech: Audio) -> list[str]:
    conversation, notices = Conversation(studio), []

    def converse() -> None:
        options = ConverseOptions(max_tokens=24, language="en")
        events = list(conversation.ask(Question(speech=speech), options))
        notices.extend(event.message for event in events if isinstance(event, Notice))
        assert any(isinstance(event, Audio) for event in events), notices

    converse()
    sentences = (" ".join((WORDS * 4)[n % 16 :][: 5 + n * 7 % 41]) for n in range(12))
    text = read_text(" ".join(f"{sentence.capitalize()}." for sentence in sentences))
    project = create_project(studio, text, SpeechOptions(proof=True, language="en"))
    with ThreadPoolExecutor() as threads:
        # The takes are noise, which never reaches a listener's network, so one is kept busy too.
        heard = threads.submit(transcribe, studio, Audio.join([speech] * 20), language="en")
        render(studio, project.id).wait(context := Context())
        notices += map(str, context.notices)
        heard.result()
    converse()
    return notices


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("folder", "whisper", "speech"):
        parser.add_argument(name, type=Path)
    given, context = parser.parse_args(), multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(len(MODELS), context) as pool:
        for done in [pool.submit(write, m, given.folder, given.whisper, "cuda") for m in MODELS]:
            done.result()
    with ProcessPoolExecutor(len(CAPS_GB), context) as pool:
        trials = [pool.submit(trial, cap, given.folder, given.speech) for cap in CAPS_GB]
        for done in as_completed(trials):
            print(done.exception() or done.result(), flush=True)


if __name__ == "__main__":
    main()
