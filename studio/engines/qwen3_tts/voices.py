"""A cache of the features of reference recordings, each of which takes about a second."""

import hashlib
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

from studio.audio.clip import Audio
from studio.engines.qwen3_tts import mimi
from studio.engines.qwen3_tts.prompt import ReferenceFeatures
from studio.engines.qwen3_tts.speaker_encoder import speaker_embedding
from studio.errors import BadInput
from studio.runtime.weights import Weights

# Without a pause after it, the reference's last sound leaks into the start of the speech.
PAUSE_S = 0.5
_SHORTEST_S = 0.25
_KEPT = 32


class ReferenceCache:
    """Thread-safe. It computes on the CPU, so that streams on a GPU are not stalled."""

    def __init__(
        self, folder: Path, config: Mapping[str, Any], codec_config: Mapping[str, Any]
    ) -> None:
        self._folder, self._config, self._codec = folder, config, codec_config
        self._known: dict[bytes, ReferenceFeatures] = {}
        self._lock = threading.Lock()

    def of(self, audio: Audio) -> ReferenceFeatures:
        key = hashlib.sha256(audio.samples.tobytes() + b"%d" % audio.rate).digest()
        if known := self._known.get(key):
            return known
        with self._lock:
            if key not in self._known:
                if len(self._known) == _KEPT:
                    del self._known[next(iter(self._known))]
                self._known[key] = self._derive(audio)
            return self._known[key]

    @torch.inference_mode()
    def _derive(self, audio: Audio) -> ReferenceFeatures:
        if audio.seconds < _SHORTEST_S:
            raise BadInput("This voice's reference is too short. Record 3 to 8 seconds of speech.")
        rate, cpu = self._codec["input_sample_rate"], torch.device("cpu")
        if audio.rate != rate:
            # Imported late, so that the engine can be timed where only torch is installed.
            from studio.audio.resample import resample

            audio = resample(audio, rate)
        samples = torch.tensor(audio.samples)
        net = Weights(self._folder, cpu, torch.float32).under("speaker_encoder")
        speaker = speaker_embedding(samples, rate, self._config["speaker_encoder_config"], net)
        net = Weights(self._folder / "speech_tokenizer", cpu, torch.float32).under("encoder")
        padded = functional.pad(samples, (0, round(PAUSE_S * rate)))
        groups = self._codec["encoder_valid_num_quantizers"]
        return ReferenceFeatures(
            speaker, mimi.encode(padded, groups, self._codec["encoder_config"], net)
        )
