import json

import pytest

from studio.cli import main
from tests.support import run_cli, wait_until


@pytest.fixture
def doctor(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as left:
            main(["doctor", *arguments])
        assert not left.value.code, left.value.code
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("cpu", ["cpu", "float32", "torch", "torch", False]),
        ("xpu --with vllm,flashinfer", ["xpu", "bfloat16", "torch", "torch", False]),
        ("mps", ["mps", "bfloat16", "torch", "torch", False]),
        ("rocm --with flash-attn", ["rocm", "bfloat16", "flash_attn", "torch", False]),
        ("cuda:7.5 --with vllm", ["cuda", "float16", "torch", "torch", True]),
        (
            "cuda:9.0 --with vllm --with flashinfer",
            ["cuda", "bfloat16", "vllm", "flashinfer", True],
        ),
        ("cuda:12.0 --with vllm,flashinfer", ["cuda", "bfloat16", "vllm", "torch", True]),
    ],
)
def test_json_for_an_assumed_machine(doctor, arguments, expected):
    report = json.loads(doctor("--json", "--assume", *arguments.split()))
    assert [
        report[key] for key in ("device", "dtype", "attention", "sampler", "graphs")
    ] == expected
    assert len(report["reasons"]) >= 5
    assert ("TORCH_CUDA_ARCH_LIST" in report["env"]) == ("12.0" in arguments)


def test_text_has_reasons_variables_problems_and_the_offer(doctor, monkeypatch):
    monkeypatch.setenv("STUDIO_ATTENTION", "flash_attn")
    text = doctor("--assume", "cuda:12.0")
    assert "Attention: not vllm; it is not installed." in text
    assert "TORCH_CUDA_ARCH_LIST=12.0+PTX" in text
    assert text.count("STUDIO_ATTENTION") == 1
    assert "setup --kernels" in text


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--assume", "cuda"], "cuda:12.0"),
        (["--assume", ""], "cuda:12.0"),
        (["--assume", "cpu", "--with", "sage"], "flash_attn"),
    ],
)
def test_bad_input_lists_the_choices(arguments, said):
    with pytest.raises(SystemExit, match=said):
        main(["doctor", *arguments])


def test_it_lists_what_the_running_studio_really_uses(studio, server):
    worker = studio.models._workers.start(studio.models.card("whisper-base"))
    wait_until(worker.loaded.is_set, 120)
    text = run_cli("doctor", home=studio.settings.home, check=True).stdout
    line = next(line for line in text.splitlines() if f"process {worker.pid}" in line)
    assert "whisper-base" in line
    assert f"device: {worker.running['device']}" in line


def test_an_address_left_by_an_earlier_studio_is_not_asked(fresh_studio, server):
    from studio.tasks.system.doctor import running_workers

    settings = fresh_studio().settings
    (settings.home / "server.url").write_text(server)
    (settings.home / "server.session").write_text("old")
    assert running_workers(settings) is None
