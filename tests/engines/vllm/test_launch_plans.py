"""Commands, variables and overlays, through the servers' own parsers and loader."""

import json
import sys
from dataclasses import replace

import pytest

from studio.cli import main
from studio.engines.protocols.server_spec import PLUGIN_FOLDER
from studio.errors import ModelUnavailable
from studio.hardware.facts import has_nvcc
from studio.hardware.plan import plan
from studio.serving.config import ServerConfig
from studio.serving.plan import VllmInstall, plan_server
from tests.engines.vllm.support import SERVED
from tests.environments.vllm_source import TARGET
from tests.hardware import machines as m

PIPELINES = {"mimo_audio_5090d": "mimo_audio"}
MACHINES = ["cuda:8.0", "cuda:9.0", "cuda:12.0", "xpu", "rocm"]


@pytest.fixture
def show(capsys, monkeypatch):
    """`models show --json`, with the servers' source standing where they would be installed."""
    monkeypatch.setattr("studio.serving.environment.ManagedEnvironment.packages", TARGET)
    monkeypatch.setattr("studio.hardware.assumed.has_nvcc", lambda: True)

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
        facts, config = m.machine(*gpus), ServerConfig(**SERVED[model].options["server"])
        vllm = VllmInstall(TARGET / "python", TARGET, named=True)
        return merged(plan_server(config, facts, plan(facts), vllm, replicas).deploy)

    return place


def column(stages, key):
    return [stage.get(key) for stage in stages]


@pytest.mark.parametrize("card", SERVED.values(), ids=SERVED)
def test_every_card_on_every_machine(card, show, merged, referee):
    config = ServerConfig(**card.options["server"])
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
        if not config.deploy:
            assert (shown["deploy"], parsed["enforce_eager"]) == (None, eager)
            continue
        assert parsed["omni"] and set(shown["deploy"]) == {"base_config", "platforms"}
        assert parsed["disable_log_stats"] and parsed["tts_max_instructions_length"] == 4096
        stages = merged(shown["deploy"])
        (wanted,) = (block["stages"] for block in shown["deploy"]["platforms"].values())
        assert len(stages) == len(config.stages)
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


@pytest.mark.parametrize("gpu", [m.H100, m.RTX_5090, m.MAX_1550])
def test_nothing_changes_mimos_greedy_choice(placed, gpu):
    sampling = placed("mimo-audio", gpu)[0]["default_sampling_params"]
    assert (sampling["repetition_penalty"], sampling["top_k"]) == (1.0, 50)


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


def planned(model, gpu, named=True, **facts):
    facts, config = m.machine(gpu, **facts), ServerConfig(**SERVED[model].options["server"])
    return plan_server(config, facts, plan(facts), VllmInstall(TARGET / "python", TARGET, named))


@pytest.mark.parametrize("gpu", [m.A100, m.RTX_4090, m.H100])
def test_flashinfer_is_off_wherever_it_could_not_be_compiled(gpu):
    assert planned("voxtral-tts", gpu, nvcc=False).env["VLLM_USE_FLASHINFER_SAMPLER"] == "0"
    assert "VLLM_USE_FLASHINFER_SAMPLER" not in planned("voxtral-tts", gpu).env


def test_nvcc_is_looked_for_where_flashinfer_looks(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    assert not has_nvcc()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / ("nvcc.exe" if sys.platform == "win32" else "nvcc")).touch(mode=0o755)
    assert has_nvcc()


@pytest.mark.parametrize(
    ("lack", "named"), [("c_compiler", "C compiler"), ("python_headers", "headers")]
)
def test_what_triton_lacks_is_named_before_any_download(lack, named):
    with pytest.raises(ModelUnavailable, match=f"{named}.*apt install"):
        planned("voxtral-tts", m.H100, named=False, **{lack: False})
    assert named in plan(m.machine(m.T4, **{lack: False})).offers[0]


def test_voxtrals_caches_fit_the_16_gb_that_it_is_offered_on(referee):
    server = planned("voxtral-realtime-vllm", replace(m.RTX_4060, memory_mb=16380))
    parsed = referee("command", "vllm.entrypoints.launchers.api_server.entry", server.flags)
    # vLLM keeps a window and two batches of tokens: 1 MB each in the encoder, 0.1 in the decoder.
    in_flight = 2 * parsed["max_num_batched_tokens"]
    caches_mb = (189 + in_flight) + (8192 + in_flight) * 0.102
    weights_mb, work_mb = 8460, 3000
    assert weights_mb + work_mb + caches_mb < server.reserved_mb < 16380
    assert parsed["max_num_seqs"] == SERVED["voxtral-realtime-vllm"].concurrency


@pytest.mark.parametrize(("gpu", "on_cpu"), [(m.RTX_5090, True), (m.A100, True), (m.H100, False)])
def test_mimos_tokenizer_moves_to_the_cpu_where_that_makes_it_fit(gpu, on_cpu):
    server = planned("mimo-audio", gpu)
    assert (server.env.get("MIMO_AUDIO_TOKENIZER_DEVICE") == "cpu") == on_cpu
    assert any("runs on the CPU" in reason for reason in server.reasons) == on_cpu
    first = server.deploy["platforms"]["cuda"]["stages"][0]
    assert first["gpu_memory_utilization"] * gpu.memory_mb >= (22000 if on_cpu else 27500)


def test_mimo_is_refused_on_24_gb():
    with pytest.raises(ModelUnavailable, match="will not fit"):
        planned("mimo-audio", m.RTX_4090)


def test_a_server_is_counted_at_its_shares_of_the_card():
    assert planned("qwen3-tts-0.6b-base-vllm", m.H100).reserved_mb == round(0.6 * 81559)
    assert planned("mimo-audio", m.H100).reserved_mb == round(0.8 * 81559) + 5500
