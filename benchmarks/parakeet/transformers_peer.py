"""Transcribe each path on standard input with transformers in float32, and print its text.

It gets windows of 20 to 30 s, cut at the quietest moment. One pass over a long file is slower.
"""

import json
import sys

import numpy as np
import soundfile
import torch
from transformers import ParakeetFeatureExtractor, ParakeetForTDT, PreTrainedTokenizerFast

RATE, STEP = 16000, 3200

checkpoint, threads = sys.argv[1:]
torch.set_num_threads(int(threads))
model = ParakeetForTDT.from_pretrained(checkpoint, dtype=torch.float32)
extractor, blank = ParakeetFeatureExtractor(128), model.config.blank_token_id
tokenizer = PreTrainedTokenizerFast(tokenizer_file=f"{checkpoint}/tokenizer.json")
durations = [blank + 1 + n for n in range(len(model.config.durations))]
settings = {"decoder_start_token_id": blank, "suppress_tokens": durations, "max_new_tokens": 4000}


def windows(samples):
    while len(samples) > 30 * RATE:
        energy = np.square(samples[20 * RATE : 30 * RATE]).reshape(-1, STEP).sum(axis=1)
        window, samples = np.split(samples, [20 * RATE + energy.argmin() * STEP + STEP // 2])
        yield window
    yield samples


def transcribe(window):
    result = model.generate(
        **extractor(window, sampling_rate=RATE, return_tensors="pt"), **settings
    )
    return tokenizer.decode([token for token in result.sequences[0].tolist() if token != blank])


for line in sys.stdin:
    samples, _ = soundfile.read(json.loads(line), dtype="float32")
    print(json.dumps(" ".join(map(transcribe, windows(samples)))), flush=True)
