import json
import re

import pytest

from studio.audio.decode import decode
from studio.tasks.listen.transcribe import transcribe
from tests.support import ROOT, run_cli, words

EERIE = (
    "That eerie silence after the first storm was just the calm before another round of chaos, "
    "wasn't it?"
)


def test_a_sentence_comes_back_word_for_word(studio, tmp_path):
    said = run_cli("say", EERIE, "-o", out := tmp_path / "a take.wav", home=tmp_path / "home")
    assert (said.returncode, said.stdout) == (0, f"{out}\n")
    heard = run_cli("transcribe", out, "--model", "whisper-base", home=tmp_path / "home")
    assert words(heard.stdout) == words(EERIE)


def test_subtitles_keep_the_written_form_and_the_take_is_kept(studio, tmp_path):
    out, cues = tmp_path / "pay.mp3", tmp_path / "pay.srt"
    text = "Pay $1,250 today. [pause 1s] Thank you."
    flags = ("-o", out, "--subtitles", cues, "--preset", "narrator", "--speed", "1.25", "--proof")
    result = run_cli("say", *flags, input=text, home=studio.settings.home)
    assert result.returncode == 0 and "Needs review" not in result.stderr
    assert "Pay $1,250 today." in cues.read_text("utf-8")
    start_s = float(re.findall(r"00:00:([\d,]+) -->", cues.read_text("utf-8"))[1].replace(",", "."))
    ending = transcribe(studio, decode(out).cut(start_s), model="whisper-base", language="en")
    assert words(ending.text) == ["thank", "you"]
    take = studio.library.takes.search("1,250")[0]
    assert (take.text, take.settings["speed"], take.settings["voice"]) == (text, 1.25, "af_heart")


@pytest.fixture
def no_models(tmp_path):
    env = {"STUDIO_WEIGHTS_DIR": str(tmp_path / "none"), "STUDIO_AUTO_DOWNLOAD": "false"}
    return lambda *arguments: run_cli(*arguments, home=tmp_path / "home", env=env, input="")


def test_a_dry_run_needs_no_model(no_models, tmp_path):
    (path := tmp_path / "note.txt").write_text("It cost $5. Go!", "utf-16")
    for source in (["It cost $5. Go!"], ["-f", path]):
        assert no_models("say", *source, "--dry-run").stdout == "It cost five dollars.\nGo!\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["   "], "Nothing to say"),
        (["Hi", "--voice", "nobody"], "no voice 'nobody'"),
        (["Hi", "-o", "speech.doc"], ".wav"),
        (["Hi", "--option", "hot"], "temperature=0.7"),
        (["-f", "absent.txt", "--dry-run"], "absent.txt"),
        (["Hi"], "models pull kokoro"),
    ],
)
def test_a_failure_is_one_line(no_models, arguments, cause):
    result = no_models("say", *arguments)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "") and cause in line


def test_models_are_listed_as_json(no_models):
    listed = {model["id"]: model for model in json.loads(no_models("models", "--json").stdout)}
    assert listed["whisper-base"]["repo"] == "openai/whisper-base"
    assert set(listed) == {path.stem for path in (ROOT / "models").glob("*.toml")}


def test_a_transcript_is_never_written_over_its_recording(no_models, tmp_path):
    (talk := tmp_path / "talk.wav").touch()
    result = no_models("transcribe", talk, "--format", "srt", "-o", talk)
    assert result.returncode and "would overwrite talk.wav" in result.stderr
