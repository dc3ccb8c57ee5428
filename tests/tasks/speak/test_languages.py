import json
import subprocess
import sys
from unicodedata import normalize

import pytest

from studio.catalog import piper_index
from studio.context import Context
from studio.engines.g2p import japanese_dictionary
from studio.errors import BadInput, ModelUnavailable
from studio.tasks.speak.language_support import offered
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.phonemes import text_phonemes
from studio.tasks.speak.speech import speak
from tests.support import need_model, notice_texts
from tests.test_launch import wheel

SPANISH = "El tren de la mañana llegó con 2 horas de retraso."
GERMAN = "Der Zug nach München hat heute 20 Minuten Verspätung."


def phonemes(studio, text, **options):
    return " ".join(text_phonemes(studio, SpeechOptions(**options), text))


@pytest.mark.parametrize(("voice", "taken"), [("", "ef_dora"), ("alloy", "ef_dora")])
def test_an_open_choice_of_voice_follows_the_text(studio, voice, taken):
    speech = speak(studio, SpeechOptions(voice=voice), SPANISH)
    assert (speech.setup.request.voice, notice_texts(speech.context)) == (taken, [])
    assert "dos horas" in speech.pieces[0].spoken


def test_openais_names_keep_their_gender_and_their_english(studio):
    texts = ("今天天气很好。", "It is a fine day.")
    voices = [speak(studio, SpeechOptions(voice="onyx"), t).setup.request.voice for t in texts]
    assert voices == ["zm_yunxi", "am_onyx"]


def test_a_named_voice_stays_with_a_notice(studio):
    speech = speak(studio, SpeechOptions(voice="af_bella"), SPANISH)
    (notice,) = notice_texts(speech.context)
    assert speech.setup.request.voice == "af_bella" and "Spanish" in notice and "ef_dora" in notice


def test_a_language_that_nothing_here_speaks_names_one_small_download(studio):
    (notice,) = notice_texts(speak(studio, SpeechOptions(), GERMAN).context)
    assert "German" in notice and "63 MB" in notice and "models pull piper-de_DE-" in notice
    with pytest.raises(BadInput, match="No model that runs on this computer speaks Thai"):
        speak(studio, SpeechOptions(), "วันนี้อากาศดีมาก")


@pytest.mark.parametrize(
    ("model", "verb", "noun"), [("kokoro", "klˈOz", "klˈOs"), ("piper-ljspeech", "ʊz", "ʊs")]
)
def test_both_engines_are_given_the_right_readings(studio, model, verb, noun):
    need_model(studio, model)
    text = "Close the [gif](/dʒˈɪf/)'s box, for the end is close."
    words = phonemes(studio, text, model=model).rstrip(".").split()
    assert words[0].endswith(verb) and words[-1].endswith(noun)
    assert words[2] in ("ʤˈɪfs", "dʒˈɪfs")


def test_a_sound_that_the_model_lacks_is_refused(studio):
    with pytest.raises(BadInput, match="no sound “ʘ”"):
        phonemes(studio, "A [click](/ʘa/).")


def test_a_model_that_reads_letters_says_so(scripted_studio):
    studio, options = scripted_studio(), SpeechOptions(model="scripted")
    speech = speak(studio, options, "I [read](/ɹˈɛd/) it.")
    assert list(speech) and notice_texts(speech.context) == [
        "Scripted takes no phonemes, so they were not used."
    ]
    with pytest.raises(BadInput, match="reads letters"):
        text_phonemes(studio, options, "Hello.")


def test_mandarin_has_the_phonemes_that_kokoro_was_trained_on(studio):
    assert phonemes(studio, "我们去銀行，好吗？") == "wo↓mən ʨʰy↘ i↗nxa↗ŋ, xau↓ ma?"


def test_japanese_fetches_its_dictionary_only_when_allowed(studio, fresh_studio, tmp_path):
    offline = fresh_studio(auto_download=False, cache_dir=tmp_path / "cache")
    with pytest.raises(ModelUnavailable, match=r"Japanese needs a dictionary \(110 MB\)"):
        speak(offline, SpeechOptions(), "学校へ行く。")
    assert phonemes(studio, "今日は学校へ、猫が1匹。") == "kʲoː βa ɡaʔkoː e, neko ɡa iʔpʲikʲi."


@pytest.mark.parametrize(
    ("key", "text", "wanted"),
    [
        ("de_DE-thorsten-medium", GERMAN, "tsvˈantsɪç"),
        ("ru_RU-denis-medium", "Сегодня хорошая погода.", "ɡˈo"),
        ("pl_PL-gosia-medium", "Pociąg odjeżdża za pięć minut.", "pʲˈɛɲtɕ"),
        ("nl_NL-pim-medium", "De trein heeft vandaag vertraging.", "trˈɛɪn"),
        ("ar_JO-kareem-medium", "تأخر القطار اليوم", "ʔ"),
    ],
)
def test_a_voice_of_pipers_index_is_taken_for_its_language(
    studio, fresh_studio, tmp_path, key, text, wanted
):
    """English weights stand in for the voice's own, under a configuration in its language."""
    english, card = need_model(studio, "piper-ljspeech"), piper_index.find(key)
    weights, settings = (studio.models.weights.folder(english) / name for name in english.files)
    (target := tmp_path / card.files[0]).parent.mkdir(parents=True)
    target.write_bytes(weights.read_bytes())
    config = json.loads(settings.read_bytes()) | {"espeak": {"voice": key[:2]}}
    (tmp_path / card.files[1]).write_text(json.dumps(config))
    own = fresh_studio(model_folders={card.id: tmp_path})
    speech = speak(own, SpeechOptions(voice="alloy"), text)
    assert (speech.setup.request.voice, notice_texts(speech.context)) == (key, [])
    assert sum(chunk.seconds for chunk in speech) > 0.8
    assert normalize("NFD", wanted) in phonemes(own, text)


def test_the_index_is_listed_by_language_with_licences(studio):
    licences = {card.id: card.licence for card in offered(studio.models, "German")}
    assert "CC0" in licences["piper-de_DE-thorsten-medium"]
    assert "BY-NC-SA" in licences["piper-de_DE-pavoque-low"]
    assert not any(card.id in licences for card in studio.models.all() if card.engine == "piper")
    assert all(map(piper_index.speaking, piper_index.languages()))


def test_the_dictionary_is_fetched_where_there_is_no_pip(fresh_studio, tmp_path, monkeypatch):
    studio, bare = fresh_studio(cache_dir=tmp_path / "cache", auto_download=True), tmp_path / "bare"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", bare], check=True)
    monkeypatch.setattr(sys, "executable", str(next(bare.glob("[bS]*/python*"))))
    monkeypatch.setattr("studio.models.dictionaries.find_spec", lambda name: None)
    monkeypatch.setattr(japanese_dictionary, "find_spec", lambda name: None)
    monkeypatch.setattr(japanese_dictionary, "PACKAGES", ("kana==1",))
    wheel(tmp_path, "kana", 1)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", tmp_path.as_uri())
    studio.models.require_dictionary(studio.models.card("kokoro"), "ja", Context())
    folder = japanese_dictionary.folder(tmp_path / "cache" / "models" / "kokoro")
    assert (folder / "kana.py").is_file() and not any(studio.scratch.folder.iterdir())
