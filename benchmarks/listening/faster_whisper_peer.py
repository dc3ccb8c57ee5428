"""Run in the peers' environment: transcribe each path on standard input, and print its text."""

import json
import sys

from faster_whisper import WhisperModel

model = WhisperModel(sys.argv[1], device="cpu", compute_type="int8", cpu_threads=int(sys.argv[2]))
for line in sys.stdin:
    segments, _ = model.transcribe(line.strip(), language="en", beam_size=1, temperature=0)
    print(json.dumps("".join(segment.text for segment in segments)), flush=True)
