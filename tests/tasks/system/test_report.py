"""The file that `doctor --report` writes: what it tells, and what it must not."""

import json

import pytest

from studio.context import Context
from studio.errors import StorageError
from studio.tasks.system.redaction import Redactor
from studio.tasks.system.report import write_report
from tests.support import need_model, words

EARLIER = """2026-03-01 10:00:00,123 ERROR kokoro: speak failed for 'Dear Margaret'
Traceback (most recent call last):
  File "C:\\Users\\Jo Bloggs\\studio\\engines\\engine.py", line 12, in speak
    say(text)
ValueError: cannot read 'Dear Margaret,
my diagnosis came today'
"""


def test_it_has_each_models_round_trip_and_nothing_of_the_users(scripted_studio, tmp_path):
    studio = scripted_studio("[options]\nbroken = true\n", api_key="open sesame")
    cards = [need_model(studio, "whisper-base"), studio.models.card("scripted")]
    studio.models.is_ready = lambda card: card.default or card in cards
    studio.models._workers.log_path("kokoro").parent.mkdir(exist_ok=True)
    studio.models._workers.log_path("kokoro").write_text(EARLIER)
    plan = {"reasons": [f"open sesame in {studio.settings.home}"]}
    write_report(studio, plan, path := tmp_path / "report.json", Context())
    report = json.loads(text := path.read_text("utf-8"))
    models = {entry["model"]: entry for entry in report["models"]}
    for working in (models["kokoro"], models["whisper-base"]):
        assert not working["fault"] and words(working["heard"])[:3] == ["the", "morning", "train"]
        assert working["load_s"] > 0 < working["times_real_time"]
    assert "bad weights" in models["scripted"]["fault"]
    assert "RuntimeError: bad weights" in models["scripted"]["log"]
    assert {"python", "torch"} <= report["versions"].keys()
    assert report["plan"] == {"reasons": ["<key> in <home>"]}
    assert report["earlier_logs"]["kokoro"] == [
        "2026-03-01 10:00:00,123 ERROR",
        "  engines\\engine.py, line 12, in speak",
        "ValueError",
    ]
    assert not [word for word in ("Margaret", "diagnosis", "Bloggs", str(tmp_path)) if word in text]


def test_a_place_that_cannot_be_written_is_refused_before_any_model_runs(fresh_studio, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StorageError):
        write_report(fresh_studio(), {}, tmp_path / "file" / "report.json", Context(pytest.fail))


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        (r"'C:\\Users\\Jo Bloggs\\x.py'", r"'C:\\Users/<user>\\x.py'"),
        ("/mnt/c/Users/jo/x and /home/other/y", "/mnt/c/Users/<user>/x and /home/<user>/y"),
        ("owned by Margaret, not margarets", "owned by <user>, not margarets"),
        ("GET https://me:pw@example.com/v1?k=1 failed", "GET <address> failed"),
        ("no route to gpu-1.example.com", "no route to <server>"),
        ("Bearer abc, hf_0123456789 and s3cr3t-value", "Bearer <key> <key> and <key>"),
        ("http://127.0.0.1:8091/health", "http://127.0.0.1:8091/health"),
    ],
)
def test_what_is_taken_out(fresh_studio, monkeypatch, text, safe):
    monkeypatch.setattr("getpass.getuser", lambda: "margaret")
    settings = fresh_studio(chat_url="http://gpu-1.example.com/v1").settings
    assert Redactor(settings, {"MY_TOKEN": "s3cr3t-value", "USE_KEY": "1"})([text]) == [safe]
