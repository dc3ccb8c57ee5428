import json

from tests.support import run_cli


def test_it_measures_a_speaker_and_a_listener(studio, tmp_path):
    done = run_cli("bench", "kokoro", "whisper-base", "--json", home=tmp_path, check=True)
    speaker, listener = json.loads(done.stdout)
    assert speaker["id"] == "kokoro" and speaker["first_sound_ms"] > 0 < speaker["memory_mb"]
    assert listener["word_errors"] == 0 < listener["times_real_time"]
