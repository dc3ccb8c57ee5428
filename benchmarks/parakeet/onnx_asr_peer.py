"""Run in the peers' environment: transcribe each path on standard input, and print its text."""

import json
import sys

import onnx_asr
import onnxruntime
import soundfile

graphs, vad_folder, threads, precision = sys.argv[1:]
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = int(threads)
# Each of its sessions has its own threads, which would spin against the others'.
options.add_session_config_entry("session.force_spinning_stop", "1")
shared = {"sess_options": options, "providers": ["CPUExecutionProvider"]}
quantization = "int8" if precision == "int8" else None
model = onnx_asr.load_model("nemo-conformer-tdt", graphs, quantization=quantization, **shared)
# Larger batches only add padding on a CPU.
model = model.with_vad(onnx_asr.load_vad("silero", vad_folder, **shared), batch_size=1)
for line in sys.stdin:
    samples, rate = soundfile.read(json.loads(line), dtype="float32")
    segments = model.recognize(samples, sample_rate=rate)
    print(json.dumps(" ".join(segment.text for segment in segments)), flush=True)
