"""transformers' Parakeet, as the reference."""

import torch
from transformers import ParakeetFeatureExtractor, ParakeetForTDT

from studio.engines.parakeet.tokens import Token, Vocabulary


def features(samples):
    return ParakeetFeatureExtractor(128)(samples, sampling_rate=16000, return_tensors="pt")


class Reference:
    def __init__(self, folder):
        self.model = ParakeetForTDT.from_pretrained(folder, dtype=torch.float32)
        self._blank = self.model.config.blank_token_id
        self._vocabulary = Vocabulary(folder, self._blank)

    @torch.inference_mode()
    def encode(self, samples):
        encoded = self.model.get_audio_features(**features(samples), output_attention_mask=True)
        return encoded.pooler_output[encoded.attention_mask.bool()].numpy()

    @torch.inference_mode()
    def words(self, samples):
        logits = []
        hook = self.model.joint.register_forward_hook(lambda *call: logits.append(call[2].ravel()))
        durations = list(range(self._blank + 1, self._blank + 6))
        result = self.model.generate(
            **features(samples),
            decoder_start_token_id=self._blank,
            suppress_tokens=durations,
            max_new_tokens=999,
        )
        hook.remove()
        ids, durations = result.sequences[0, 1:].tolist(), result.durations[0, 1:].tolist()
        tokens = [
            Token(token, sum(durations[:n]), durations[n], float(odds[token]))
            for n, token in enumerate(ids)
            if token != self._blank
            for odds in [logits[n][: self._blank + 1].softmax(0)]
        ]
        return self._vocabulary.words(tokens, len(samples) / 16000)


def timed(words):
    return [(word.text, word.start_s, word.end_s) for word in words]


def probabilities(words):
    return [word.probability for word in words]
