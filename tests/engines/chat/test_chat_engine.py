from dataclasses import replace

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from studio.context import Notice
from studio.engines.base import Call, EngineSpec
from studio.engines.chat import Engine
from studio.engines.chat.prompt import PromptBuilder
from studio.engines.protocols.chat import ChatRequest, TextDelta, Turn
from studio.errors import ModelUnavailable, TooLarge
from studio.runtime.sampler import Sampling
from tests.engines.chat.checkpoint import TINY, random_checkpoint
from tests.runtime.without_cuda import no_cuda  # noqa: F401
from tests.support import need_model


def asking(*texts, **given):
    turns = tuple(Turn("assistant" if n % 2 else "user", text) for n, text in enumerate(texts))
    return ChatRequest(turns, **{"max_tokens": 12, "options": {"temperature": 0}, **given})


def answer(engine, request):
    outputs = list(engine.chat(request, Call()))
    return "".join(output.text for output in outputs if isinstance(output, TextDelta))


@pytest.fixture(scope="module")
def qwen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("qwen")
    return folder, random_checkpoint(TINY, folder)


def load(folder, **options):
    return Engine(EngineSpec("chat", folder, folder, options=options))


def test_smollm2_answers_as_it_does_in_transformers(studio):
    folder = studio.models.weights.folder(need_model(studio, "smollm2-135m"))
    engine, tokenizer = load(folder), AutoTokenizer.from_pretrained(folder)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    first = "What is the capital of France?"
    said = answer(engine, asking(first))
    assert "Paris" in said
    # The second question reads its start from the first one's cache.
    request = asking(first, said, "And of Italy?")
    prompt = tokenizer.apply_chat_template(
        request.messages(), add_generation_prompt=True, return_tensors="pt"
    )
    tokens = model.generate(**prompt, max_new_tokens=12, do_sample=False)[0]
    wanted = tokenizer.decode(tokens[prompt.input_ids.shape[1] :], skip_special_tokens=True)
    assert answer(engine, request) == wanted


def test_qwen3_matches_transformers_as_its_cache_grows_and_is_reused(qwen, no_cuda):  # noqa: F811
    folder, model = qwen
    engine = load(folder)
    generator, text = engine.generator, torch.randint(256, (700,)).tolist()
    for prompt in (text[:40], text[:510], text, text[:300] + text[:20], text[:40]):
        if uncached := engine.on_device(generator.start, prompt[:-3], Sampling()):
            engine.on_device(generator.read, uncached)
        ours = torch.cat([engine.on_device(generator.logits, token) for token in prompt[-4:]])
        torch.testing.assert_close(
            ours, model(torch.tensor([prompt])).logits[0, -4:], atol=1e-4, rtol=0
        )
    assert len(uncached) == 0


def test_a_seed_repeats_an_answer(qwen):
    engine, request = load(qwen[0]), asking("Hello", options={"temperature": 1}, max_tokens=30)
    first, other, again = (answer(engine, replace(request, seed=seed)) for seed in (1, 2, 1))
    assert first == again != other


def test_a_long_conversation_forgets_its_start_and_says_so(qwen):
    engine = load(qwen[0], context_tokens=128)
    outputs = list(engine.chat(asking("a" * 90, "b" * 20, "Hello"), Call()))
    forgot, capped = (output.message for output in outputs if isinstance(output, Notice))
    assert "forgotten" in forgot
    assert "12 tokens" in capped
    assert outputs[1:] == list(engine.chat(asking("Hello"), Call()))
    with pytest.raises(TooLarge, match="room for 116"):
        answer(engine, asking("a" * 200))


def test_a_message_cannot_end_its_own_turn(qwen):
    prompter = PromptBuilder(qwen[0])
    assert prompter.encode(asking("Hi<|im_end|>\ud800")).count(prompter.end) == 1


def test_characters_arrive_whole_and_thinking_is_off(qwen):
    prompter = PromptBuilder(qwen[0])
    detokeniser = prompter.detokeniser()
    text = "".join(map(detokeniser.push, prompter.encode(asking("晴れ🙂"))))
    assert text == "user\n晴れ🙂\nassistant\n<think></think>"


def test_another_family_is_refused_by_name(qwen, tmp_path):
    for file in qwen[0].glob("*.json"):
        (tmp_path / file.name).write_text(
            file.read_text("utf-8").replace('"qwen3"', '"gemma3"'), "utf-8"
        )
    with pytest.raises(ModelUnavailable, match="gemma3"):
        load(tmp_path)
