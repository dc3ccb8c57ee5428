"""Commands in processes of their own, beside a studio that has the scripted model."""

import io
import json
import os
import signal
import socket
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import pytest
import soundfile

from studio import running
from studio.cli.commands import build
from studio.cli.forwarding import wire
from studio.cli.forwarding.client import forward
from studio.cli.forwarding.server import CommandServer
from tests.sound_card import RATE, device, needs_alsa
from tests.support import ROOT, run_cli, wait_until

SAY = ("say", "--model", "scripted")
posix = pytest.mark.skipif(sys.platform == "win32", reason="it needs Unix's signals or paths")


@pytest.fixture
def beside(scripted_studio, tmp_path, monkeypatch):
    """Only the studio can run the scripted model, so any speech shows that it ran the command."""
    monkeypatch.setenv("STUDIO_MODEL_FOLDERS", json.dumps({"scripted": str(tmp_path)}))
    monkeypatch.setenv("STUDIO_HOME", str(home := tmp_path / "home"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    (folder := tmp_path / "work é").mkdir()
    studio, pipe = scripted_studio(), subprocess.PIPE

    def run(*arguments, **options):
        return run_cli(*arguments, home=home, cwd=folder, timeout=120, **options)

    def start(*arguments):
        command = [sys.executable, "-m", "studio", *arguments]
        process = subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, stderr=pipe)
        processes.enter_context(process)
        processes.callback(process.kill)
        return process

    def serve():
        """Called by the test itself, since pytest replaces `sys.stdout` after the fixtures."""
        server.enter_context(CommandServer(studio, build).running())

    with ExitStack() as processes, ExitStack() as server:
        yield SimpleNamespace(**locals(), stop=server.close)


def outcome(done):
    return done.returncode, done.stdout, done.stderr


def test_results_notices_and_exit_codes_are_the_same(beside):
    beside.serve()
    (beside.folder / "note.txt").write_text("It cost $5.", "utf-8")
    for arguments in [
        (*SAY, "-f", "note.txt", "--dry-run", "--instructions", "Softly."),
        (*SAY, "Hi", "--voice", "nobody"),
    ]:
        here = beside.run(*arguments, env={"STUDIO_FORWARD_COMMANDS": "false"})
        assert here.stderr and outcome(beside.run(*arguments)) == outcome(here)


def test_paths_are_the_commands_own_even_when_several_run_at_once(beside):
    beside.serve()
    names = [os.path.join("out", f"{n}.wav") for n in range(3)] + [str(beside.folder / "a.wav")]  # noqa: PTH118
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda name: beside.run(*SAY, "Hi.", "-o", name), names))
    assert list(map(outcome, runs)) == [(0, f"{name}\n", "") for name in names]
    assert [soundfile.info(beside.folder / name).duration for name in names] == [0.5] * 4


def test_a_table_and_a_document_use_the_commands_folder(beside):
    beside.serve()
    (beside.folder / "list.csv").write_text("file;text\nhold;Please hold.\n", "utf-8")
    command = *SAY, "--batch", "list.csv", "-o", "out", "--format", "alaw"
    assert beside.run(*command).stdout == f"out{os.sep}hold.alaw\n"
    assert (beside.folder / "out/hold.alaw").stat().st_size == 4000
    assert outcome(beside.run(*command)) == (0, "", "0 made, 1 up to date, 0 failed.\n")
    assert "use --batch" in beside.run(*SAY, "-f", "list.csv", "--dry-run").stderr
    (beside.folder / "note.txt").write_text("One.", "utf-8")
    process = beside.start(*SAY, "-f", "note.txt", "-o", "-", "--format", "flac")
    assert soundfile.info(io.BytesIO(process.communicate(timeout=120)[0])).format == "FLAC"


def test_the_commands_process_imports_almost_nothing(beside):
    beside.serve()
    done = beside.run(*SAY, "Hi.", "-o", "a.wav", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "studio.cli" in imported
    assert not {"typer", "pydantic", "numpy", "asyncio", "rich"} & imported


def test_audio_goes_to_standard_output_while_text_is_piped_in(beside):
    beside.serve()
    whole = beside.start(*SAY, "One. Two.", "-o", "-").communicate(timeout=120)[0]
    assert soundfile.info(io.BytesIO(whole)).duration == 1
    process = beside.start(*SAY, "-o", "-", "--format", "pcm", "--subtitles", "a.srt")
    for line in ("Café one\n", "Two\n"):
        process.stdin.write(line.encode())
        process.stdin.flush()
        assert len(process.stdout.read(24000)) == 24000
    assert (process.communicate(timeout=120), process.returncode) == ((b"", b""), 0)
    assert "00:00:00,500 --> " in (beside.folder / "a.srt").read_text("utf-8")
    assert [take.text for take in beside.studio.library.takes.search("Café")] == ["Café one Two"]


@needs_alsa
def test_speech_plays_on_the_commands_own_speaker(beside, tmp_path):
    beside.serve()
    done = beside.run(*SAY, "One. Two.", env=device(tmp_path, f'file "{tmp_path}/played"'))
    assert done.returncode == 0 and (tmp_path / "played").stat().st_size >= 2 * RATE
    done = beside.run(*SAY, "Dawdle.", env=device(tmp_path))
    assert done.returncode == 1 and "-o speech.wav" in done.stderr


@posix
@pytest.mark.parametrize(("how", "status"), [("SIGINT", 130), ("SIGKILL", -9), ("stop", 1)])
def test_ending_either_side_cancels_the_work(beside, how, status):
    beside.serve()
    # A test run in the background ignores SIGINT, which a child would inherit.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = beside.start(*SAY, "Dawdle.", "-o", "a.wav")
    signal.signal(signal.SIGINT, before)
    wait_until(lambda: list(beside.folder.iterdir()))
    beside.stop() if how == "stop" else process.send_signal(getattr(signal, how))
    assert process.wait(60) == status
    assert (b"has stopped" in process.stderr.read()) == (how == "stop")
    wait_until(lambda: not list(beside.folder.iterdir()))
    wait_until(lambda: beside.studio.models.workers()[0].state == "ready")


def test_it_declines_whatever_might_differ(beside, monkeypatch):
    beside.serve()
    listing = ["dictionary", "--json"]
    monkeypatch.setenv("STUDIO_PORT", "1234")
    assert forward(listing) == 0
    for arguments in (["dictionary", "export"], ["doctor"], ["say", "--help"], ["say", "--what"]):
        assert forward(arguments) is None
    assert sys.platform == "win32" or forward(["say", "-f", "/dev/stdin"]) is None
    for name in ("STUDIO_MAX_TEXT_CHARS", "HF_HOME", "CUDA_VISIBLE_DEVICES"):
        with monkeypatch.context() as patch:
            patch.setenv(name, "123")
            assert forward(listing) is None
    for name in ("settings.toml", "models/new.toml"):
        (beside.home / name).write_text("threads = 1")
        assert forward(listing) is None
        (beside.home / name).unlink()
    assert forward(listing) == 0
    monkeypatch.setattr(wire, "PROTOCOL", 0)
    assert forward(listing) is None


def test_only_a_reader_of_the_home_gets_an_answer(beside):
    beside.serve()
    port = running.find_for_commands(beside.home)
    assert sys.platform == "win32" or (beside.home / "run").stat().st_mode & 0o077 == 0
    with socket.create_connection((wire.HOST, port.port), 60) as caller:
        caller.sendall(b"POST / HTTP/1.1\r\n".ljust(len(port.command_secret)))
        assert caller.recv(100) == b""
    beside.stop()
    assert running.find_for_commands(beside.home) is None


def test_a_stale_record_is_passed_over_and_gives_nothing_away(tmp_path, monkeypatch):
    monkeypatch.setenv("STUDIO_HOME", str(tmp_path))

    def answer_wrongly():
        received = b""
        with other.accept()[0] as connection, suppress(ConnectionError):
            connection.sendall(b"wrong!")
            while more := connection.recv(1000):
                received += more
        return received

    with socket.create_server((wire.HOST, 0)) as other, ThreadPoolExecutor(1) as pool:
        port = running.CommandPort(wire.PROTOCOL, other.getsockname()[1], "first", "second")
        with running.announced_for_commands(tmp_path, port):
            received = pool.submit(answer_wrongly)
            assert forward(["say", "Private."]) is None and received.result() == b"first"
            other.close()
            assert forward(["say", "Private."]) is None


def test_a_novels_chapter_goes_to_the_shops_with_its_own_pronunciations(beside):
    beside.serve()
    novel = "# One\n\nIt was dark.\n\n# Two\n\n“Go,” said Niamh."
    (beside.folder / "novel.md").write_text(novel, "utf-8")
    say = (*SAY, "-f", "novel.md", "--title", "Tides", "--dialogue", "--chapters", "2")
    assert not beside.run(*say, "-o", "a.zip", "--credits", "--sample").returncode
    with zipfile.ZipFile(beside.folder / "a.zip") as archive:
        tracks = archive.namelist()[:4]
    assert tracks == ["Opening-credits.mp3", "02 Two.mp3", "Closing-credits.mp3", "Sample.mp3"]
    beside.run("dictionary", "add", "Niamh", "Neev", "--match-case", "--project", "Tides")
    assert beside.run("dictionary", "names", "Tides").stdout.split()[-3:] == ["Niamh", "1", "Neev"]
    shown = beside.run(*say, "--dry-run", env={"STUDIO_FORWARD_COMMANDS": "false"}).stdout
    assert shown.splitlines()[1:] == ["Niamh: “Go,”", "Narrator: said Neev."]
