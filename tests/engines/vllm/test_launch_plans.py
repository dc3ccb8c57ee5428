"""Commands, variables and overlays, through the servers' own parsers and loader."""

import json
import sys
from dataclasses import replace

import pytest

from studio.cli import main
from studio.engines.server_spec import PLUGIN_FOLDER
from studio.hardware.plan import plan
from studio.serving.plan import Site, plan_server
from studio.serving.recipe import Recipe
from tests.engines.vllm.support import SERVED
from tests.environments.vllm_source import TARGET
from tests.hardware import machines as m

PIPELINES = {"mimo_audio_5090d": "mimo_audio"}
MACHINES = ["cuda:8.0", "cuda:9.0", "cuda:12.0", "xpu", "rocm"]


@pytest.fixture
def show(capsys, monkeypatch):
    """`models show --json`, with the servers' source standing where they would be installed."""
    monkeypatch.setattr("studio.serving.environment.OwnEnvironment.packages", TARGET)

    def run(model, machine):
        with pytest.raises(SystemExit) as left:
            main(["models", "show", model, "--assume", machine, "--json"])
        assert not left.value.code
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def merged(referee):
    def load(overlay):
        (platform,) = overlay["platforms"]
        name = overlay["base_config"].rpartition("/")[2].removesuffix(".yaml")
        return referee("deploy", json.dumps(overlay), platform, PIPELINES.get(name, name))

    return load


@pytest.fixture
def placed(merged):
    def place(model, *gpus, replicas=1):
        facts, recipe = m.machine(*gpus), Recipe(**SERVED[model].options["server"])
        site = Site(TARGET / "python", TARGET, named=True)
        return merged(plan_server(recipe, facts, plan(facts), site, replicas).deploy)

    return place


def column(stages, key):
    return [stage.get(key) for stage in stages]


@pytest.mark.parametrize("card", SERVED.values(), ids=SERVED)
def test_every_card_on_every_machine(card, show, merged, referee):
    recipe = Recipe(**card.options["server"])
    for machine in MACHINES:
        shown = show(card.id, machine)
        _, _, module, *arguments = shown["command"]
        parsed = referee("command", module, arguments)
        assert (parsed["host"], parsed["served_model_name"]) == ("127.0.0.1", [card.repo])
        assert referee("variables", list(shown["env"])) == []
        assert shown["env"]["VLLM_NO_USAGE_STATS"] == shown["env"]["DO_NOT_TRACK"] == "1"
        blackwell = shown["env"].get("VLLM_USE_FLASHINFER_SAMPLER") == "0"
        assert blackwell == (machine == "cuda:12.0")
        eager = not machine.startswith("cuda")
        if not recipe.deploy:
            assert (shown["deploy"], parsed["enforce_eager"]) == (None, eager)
            continue
        assert parsed["omni"] and set(shown["deploy"]) == {"base_config", "platforms"}
        stages = merged(shown["deploy"])
        (wanted,) = (block["stages"] for block in shown["deploy"]["platforms"].values())
        assert len(stages) == len(recipe.stages)
        used = {}
        for stage, entry in zip(stages, wanted, strict=True):
            assert stage["replicas"] == [entry["devices"]]
            assert stage["gpu_memory_utilization"] == entry["gpu_memory_utilization"]
            assert stage["tensor_parallel_size"] == len(entry["devices"].split(","))
            assert stage["enforce_eager"] if eager else "enforce_eager" not in entry
            for device in entry["devices"].split(","):
                used[device] = used.get(device, 0) + stage["gpu_memory_utilization"]
        assert max(used.values()) < 1
        speaks = bool({"speak", "clone", "design", "converse"} & set(card.jobs))
        assert ("audio" in column(stages, "output")) == speaks


def test_mimo_on_xpu(show, merged):
    shown = show("mimo-audio", "xpu")
    stages = merged(shown["deploy"])
    assert column(stages, "name") == ["fused_thinker_talker", "code2wav"]
    assert column(stages, "replicas") == [["0"], ["0"]]
    assert column(stages, "gpu_memory_utilization") == [0.4, 0.35]
    for key in ("enforce_eager", "disable_hybrid_kv_cache_manager", "skip_mm_profiling"):
        assert column(stages, key) == [True, True]
    assert stages[1]["max_model_len"] == 8192
    assert shown["env"]["PYTHONPATH"].startswith(str(PLUGIN_FOLDER))
    assert "MiMo-Audio-Tokenizer" in shown["env"]["MIMO_AUDIO_TOKENIZER_PATH"]
    assert "PYTHONPATH" not in show("mimo-audio", "cuda:9.0")["env"]


def test_mimo_on_a_32_gb_card_takes_the_published_file_for_it(placed):
    stages = placed("mimo-audio", m.RTX_5090)
    assert column(stages, "gpu_memory_utilization") == [0.78, 0.12]
    assert column(stages, "attention_backend") == ["TRITON_ATTN"] * 2


def test_an_inherited_platform_block_does_not_beat_the_plan(placed):
    """The bundled file spreads Qwen3-Omni over five Intel cards."""
    stages = placed("qwen3-omni", *[replace(m.MAX_1550, memory_mb=131072)])
    assert column(stages, "replicas") == [["0"]] * 3
    assert column(stages, "tensor_parallel_size") == [1] * 3


def test_the_bundled_choice_of_runner_survives_the_overlay(placed):
    runners = [
        placed("qwen3-tts-1.7b-base-vllm", gpu)[0]["use_v2_model_runner"]
        for gpu in (m.H100, m.MAX_1550, m.MI300X)
    ]
    assert runners == [True, False, False]


def test_replicas_get_cards_of_their_own(placed):
    stages = placed("qwen3-omni", *[m.H100] * 4, replicas=2)
    assert column(stages, "replicas") == [["0", "2"], ["1", "3"], ["1", "3"]]
    stages = placed("ming-omni", *[m.H100] * 8, replicas=2)
    assert column(stages, "replicas") == [["0,1,2,3", "4,5,6,7"], ["3", "7"]]


def test_plain_replicas_parse(referee, show, monkeypatch):
    monkeypatch.setenv("STUDIO_REPLICAS", '{"voxtral-realtime-vllm": 2}')
    _, _, module, *arguments = show("voxtral-realtime-vllm", "cuda:9.0")["command"]
    parsed = referee("command", module, arguments)
    assert (parsed["data_parallel_size"], len(parsed["device_ids"])) == (2, 2)


def test_the_referee_can_say_no(referee, show, merged):
    shown = show("voxtral-tts", "cuda:9.0")
    with pytest.raises(referee.Refused):
        referee("command", shown["command"][2], [*shown["command"][3:], "--stage-configs", "x"])
    shown["deploy"]["platforms"]["cuda"]["stages"][0]["enforce_eagre"] = True
    with pytest.raises(referee.Refused, match="enforce_eagre"):
        merged(shown["deploy"])
    assert referee("variables", ["VLLM_NO_STATS"]) == ["VLLM_NO_STATS"]


@pytest.mark.parametrize("machine", ["cpu", "mps", "cuda:7.5"])
def test_a_machine_that_cannot_serve_is_told_to_attach(show, machine):
    shown = show("qwen3-omni", machine)
    assert shown["command"] is None
    assert "attach it by URL" in shown["obstacle"]


def test_an_assumed_machine_needs_no_working_environment(show, monkeypatch):
    monkeypatch.setenv("STUDIO_VLLM_PYTHON", sys.executable)
    assert show("mimo-audio", "xpu")["command"][0] == sys.executable
