"""What Windows' shells leave to the program: patterns, and the encoding of a pipe."""

import pytest

from studio.audio.encode import write_audio
from tests.engines.chat.server import answer, chat_server
from tests.listening import MODEL, RATE, THURSDAY, scene
from tests.support import run_cli, words


def test_transcribe_expands_patterns(studio, tmp_path):
    for name in ("a [1].wav", "b [1].wav", "c 1.wav"):
        write_audio(tmp_path / name, [scene(studio, 0.5, THURSDAY, 0.5)], "wav", RATE)
    patterns, out = (tmp_path / "? [1].*", tmp_path / "*.mp3"), tmp_path / "out"
    done = run_cli("transcribe", *patterns, "--model", MODEL, "-o", out, home=tmp_path / "home")
    heard = {path.name: words(path.read_text("utf-8")) for path in out.iterdir()}
    assert heard == dict.fromkeys(["a [1].txt", "b [1].txt"], words(THURSDAY))
    assert done.returncode == 1 and "Could not open *.mp3" in done.stderr


def test_transcribe_replaces_a_file_that_it_named_only_with_overwrite(studio, tmp_path):
    write_audio(talk := tmp_path / "talk.wav", [scene(studio, 0.5, THURSDAY, 0.5)], "wav", RATE)
    (corrected := tmp_path / "talk.txt").write_text("Corrected.")
    command = "transcribe", talk, "--model", MODEL, "-o", tmp_path
    done = run_cli(*command, home=tmp_path / "home")
    assert (done.returncode, corrected.read_text()) == (0, "Corrected.")
    assert "--overwrite" in done.stderr
    run_cli(*command, "--overwrite", home=tmp_path / "home")
    assert words(corrected.read_text()) == words(THURSDAY)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_ask_reads_a_pipe_whatever_the_code_page(tmp_path, encoding):
    (piped := tmp_path / "piped").write_bytes("Où est 北京?\r\n\r\nÇa va?\r\n".encode(encoding))
    with chat_server(answer("Oui.")) as server, piped.open("rb") as stdin:
        env = {"STUDIO_CHAT_URL": server.url, "PYTHONIOENCODING": "cp1252"}
        done = run_cli("ask", "--text-only", home=tmp_path / "home", env=env, stdin=stdin)
    asked = [body["messages"][-1]["content"] for *_, body in server.requests]
    assert asked == ["Où est 北京?", "Ça va?"], done.stderr
