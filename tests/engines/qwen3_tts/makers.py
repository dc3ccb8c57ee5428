"""Runs the makers' code on each case and saves all that it computes: `makers.py FOLDER`."""

import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from tests.engines.qwen3_tts import cases, checkpoints


@contextmanager
def watched(model):
    """Collect the prompt, every logit in the order computed, and the codes."""
    talker, seen = model.model.talker, {"logits": []}
    heads = [talker.codec_head, *talker.code_predictor.lm_head]
    hooks = [
        head.register_forward_hook(lambda _, __, out: seen["logits"].append(out[0, -1].clone()))
        for head in heads
    ]

    def talk(**options):
        seen["prompt"] = options["inputs_embeds"][0]
        return type(talker).generate(talker, **options)

    def generate(**options):
        codes, hidden = type(model.model).generate(model.model, **options)
        seen["codes"] = codes[0]
        return codes, hidden

    talker.generate, model.model.generate = talk, generate
    yield seen
    del talker.generate, model.model.generate
    for hook in hooks:
        hook.remove()


def run(model, case):
    options = {
        "text": case.text,
        "language": case.language[1],
        "do_sample": False,
        "subtalker_dosample": False,
        "repetition_penalty": cases.PENALTY,
        # Their last token only ends the loop.
        "max_new_tokens": cases.MAX_FRAMES + 1,
    }
    with watched(model) as seen:
        if case.speaker:
            said = model.generate_custom_voice(
                speaker=case.speaker, instruct=case.instructions, **options
            )
        elif case.instructions:
            said = model.generate_voice_design(instruct=case.instructions, **options)
        else:
            audio = cases.recording()
            (voice,) = model.create_voice_clone_prompt(
                (audio, cases.RATE), case.transcript, x_vector_only_mode=not case.transcript
            )
            seen["speaker"] = voice.ref_spk_embedding
            paused = np.pad(audio, (0, cases.RATE // 2))
            seen["heard"] = model.model.speech_tokenizer.encode(paused, cases.RATE).audio_codes[0]
            voice.ref_code = seen["heard"] if case.transcript else None
            said = model.generate_voice_clone(voice_clone_prompt=[voice], **options)
    return seen | {"samples": torch.from_numpy(said[0][0])}


def main(folder):
    makers = checkpoints.import_makers()
    results = {}
    for name, (kind, size) in cases.CHECKPOINTS.items():
        checkpoints.write(folder / name, kind, size, [cases.ENGLISH, "Hello there. 今天"])
        model = makers.Qwen3TTSModel.from_pretrained(str(folder / name))
        results |= {key: run(model, c) for key, c in cases.CASES.items() if c.checkpoint == name}
    codes = torch.randint(2048, (330, 16), generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        # Not `chunked_decode`, which forgets the past every 300 frames.
        samples = model.model.speech_tokenizer.model.decoder(codes.T[None])[0, 0]
    torch.save(results | {"codec": {"codes": codes, "samples": samples}}, folder / "results.pt")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
