"""The table that `models` prints."""

from tests.support import run_cli


def listed(home, *options):
    result = run_cli("models", *options, home=home, env={"STUDIO_DEVICE": "cpu"}, check=True)
    rows = (line.split() for line in result.stdout.splitlines()[1:] if line[0] != " ")
    return {row[0]: row for row in rows}, result.stderr


def test_tested_models_come_first_and_what_cannot_run_is_left_out(tmp_path):
    (usual, said), (everything, _) = listed(tmp_path), listed(tmp_path, "--all")
    assert "qwen3-omni" not in usual and "unavailable" in everything["qwen3-omni"]
    assert f"{len(everything) - len(usual)} more need other hardware" in said
    assert list(everything)[: len(usual)] == list(usual)
    marks = {model: row[-1] == "experimental" for model, row in usual.items()}
    assert marks["qwen3-tts-0.6b-base"] and not marks["kokoro"]
    assert list(marks.values()) == sorted(marks.values())
