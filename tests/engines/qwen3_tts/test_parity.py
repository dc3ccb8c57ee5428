"""Our Qwen3-TTS against the makers' `qwen-tts`, in float32 on the same random checkpoints."""

from dataclasses import replace
from pathlib import Path

import pytest
import torch

from studio.audio.clip import Audio
from studio.engines.base import Call, Reference, SpeakRequest
from studio.engines.qwen3_tts import codec, talker, voices
from studio.engines.qwen3_tts.prompt import PromptBuilder
from studio.runtime.compute import Compute
from tests.engines.qwen3_tts import cases

GREEDY = {"temperature": 0, "detail_temperature": 0, "repetition_penalty": cases.PENALTY}
ROUNDING = 0.05
CAPPED = {"spare_s": (cases.MAX_FRAMES - 0.5) * 0.08, "longest_s_per_letter": 0}

pytestmark = pytest.mark.usefixtures("no_cuda")


def request_for(case):
    reference = Reference(Audio(cases.recording(), cases.RATE), case.transcript, Path())
    return SpeakRequest(
        case.text,
        case.speaker,
        reference=reference if case.checkpoint.endswith("base") else None,
        language=case.language[0],
        instructions=case.instructions,
        options=GREEDY,
    )


def close(what, got, wanted):
    assert got.shape == wanted.shape, f"{what}: the shapes differ"
    assert (got - wanted).norm() / wanted.norm() < 2e-4, f"{what}: the values differ"


def check(engine, case, wanted):
    request, logits, codes, sample = request_for(case), [], [], engine.runtime.sample

    def watched(scores, *others):
        logits.append(scores[0].clone())
        codes.append(sample(scores, *others))
        return codes[-1]

    engine.runtime.sample = watched
    parts = [part for part in engine.speak(request, Call()) if isinstance(part, Audio)]
    close("prompt", engine.talker.embed(engine.take(request).inputs.prompt)[0], wanted["prompt"])
    count = wanted["codes"].numel()
    assert torch.cat(codes)[:count].tolist() == wanted["codes"].flatten().tolist(), "codes differ"
    close("logits", torch.cat(logits[:count]), torch.cat(wanted["logits"][:count]))
    close("waveform", torch.from_numpy(Audio.join(parts).samples), wanted["samples"])


@pytest.mark.parametrize("name", cases.CASES)
def test_prompt_logits_codes_and_waveform_match(name, load, theirs):
    case = cases.CASES[name]
    check(load(case.checkpoint, **CAPPED), case, theirs[name])


def errors_in_8_bits(engine, case, wanted):
    """Of the logits and the waveform. Rounding changes some choices, so the makers' are forced."""
    logits, sample, codes = [], engine.runtime.sample, wanted["codes"].flatten()

    def forced(scores, *others):
        logits.append(scores[0].clone())
        return torch.full_like(sample(scores, *others), codes[(len(logits) - 1) % len(codes)])

    engine.runtime.sample = forced
    parts = [part for part in engine.speak(request_for(case), Call()) if isinstance(part, Audio)]
    pairs = [
        (torch.cat(logits[: len(codes)]), torch.cat(wanted["logits"][: len(codes)])),
        (torch.from_numpy(Audio.join(parts).samples[: len(wanted["samples"])]), wanted["samples"]),
    ]
    return [float((got - truth).norm() / truth.norm()) for got, truth in pairs]


@pytest.mark.parametrize("name", ["instructed", "dialect unasked", "clone, text outlasts it"])
def test_logits_in_8_bits_stay_close(name, load, theirs):
    case = cases.CASES[name]
    engine = load(case.checkpoint, Compute(int8=True), **CAPPED)
    logits, waveform = errors_in_8_bits(engine, case, theirs[name])
    assert 1e-3 < logits < ROUNDING and waveform < 2e-4


def test_a_wrong_rotation_stands_out_from_that_rounding(load, theirs, monkeypatch):
    right = talker.Shape.from_config
    monkeypatch.setattr(talker.Shape, "from_config", lambda c: replace(right(c), rope_theta=1e4))
    engine = load(compute=Compute(int8=True), **CAPPED)
    assert errors_in_8_bits(engine, cases.CASES["speaker"], theirs["speaker"])[0] > 2 * ROUNDING


def test_a_cpu_with_bfloat16_runs_the_codec_in_it(load, theirs, monkeypatch):
    monkeypatch.setattr("studio.engines.qwen3_tts.engine.has_bfloat16", lambda: True)
    engine = load("1.7b-base", Compute(int8=True, mixed=True), **CAPPED)
    logits, waveform = errors_in_8_bits(engine, cases.CASES["clone"], theirs["clone"])
    assert engine.describe()["dtype"] == "int8, with the codec in bfloat16"
    assert logits < ROUNDING and 1e-3 < waveform < 0.1


def test_the_references_are_worth_matching(theirs):
    lengths = [len(theirs[name]["codes"]) for name in cases.CASES]
    assert min(lengths) < max(lengths) == cases.MAX_FRAMES, "some should end, and some be capped"
    for name in cases.CASES:
        codes, samples = theirs[name]["codes"], theirs[name]["samples"]
        assert len(codes.unique()) > codes.numel() / 2
        assert samples.std() > 0.01 and (samples.abs() == 1).float().mean() < 0.01
    assert len(theirs["clone"]["heard"].unique()) > 30


def test_voice_prints_match(load, theirs):
    voice = load("1.7b-base").voices.of(Audio(cases.recording(), cases.RATE))
    close("speaker", voice.speaker, theirs["clone"]["speaker"])
    assert voice.codes.tolist() == theirs["clone"]["heard"].tolist()


@pytest.mark.parametrize("piece", [1, 7, 330])
def test_streamed_audio_equals_audio_decoded_whole(piece, load, theirs):
    ours, wanted = load("0.6b-base").codec, theirs["codec"]
    state = ours.new_state(1)
    parts = [ours(codes[None], state)[0] for codes in wanted["codes"].split(piece)]
    close("waveform", torch.cat(parts), wanted["samples"])


@pytest.mark.parametrize("played", [3, 106])
def test_a_reference_leaves_the_codec_as_if_played(played, load, theirs):
    ours, wanted = load("0.6b-base").codec, theirs["codec"]
    rest = ours(wanted["codes"][None, played : played + 4], ours.after(wanted["codes"][:played]))
    close("waveform", rest[0], wanted["samples"][played * 1920 : (played + 4) * 1920])


def wrong_prompt_token(patch):
    right = PromptBuilder._codec_id
    patch.setattr(PromptBuilder, "_codec_id", lambda self, n: right(self, n) + (n == "think_eos"))


def wrong_trailing_text(patch):
    right = PromptBuilder.cloned

    def cloned(*arguments):
        prompt = right(*arguments)
        return replace(prompt, text=prompt.text[: len(prompt.codes)])

    patch.setattr(PromptBuilder, "cloned", cloned)


def wrong_rotation(patch):
    right = talker.Shape.from_config
    patch.setattr(talker.Shape, "from_config", lambda c: replace(right(c), rope_theta=9e5))


def wrong_codec_window(patch):
    right = codec.Shape.from_config
    patch.setattr(
        codec.Shape, "from_config", lambda c: replace(right(c), window=right(c).window and 5)
    )


@pytest.mark.parametrize(
    ("fault", "name", "caught"),
    [
        (wrong_prompt_token, "speaker", "prompt"),
        (lambda patch: patch.setattr(voices, "PAUSE_S", 0.4), "clone", "prompt"),
        (wrong_trailing_text, "clone, text outlasts it", "codes"),
        (wrong_rotation, "designed", "codes|logits"),
        (wrong_codec_window, "clone", "waveform"),
        (lambda patch: patch.setattr(codec, "_DILATIONS", (1, 3, 8)), "dialect", "waveform"),
    ],
)
def test_one_wrong_detail_is_caught(fault, name, caught, load, theirs, monkeypatch):
    fault(monkeypatch)
    case = cases.CASES[name]
    with pytest.raises(AssertionError, match=f"^({caught})"):
        check(load(case.checkpoint, **CAPPED), case, theirs[name])
