import json
import shlex
from pathlib import Path

import platformdirs
from playwright.sync_api import expect

from studio.ui.shortcut import shortcut
from tests.listening import THURSDAY, scene, wav
from tests.support import wait_until


def test_the_shortcut_suits_each_system():
    usual, home = platformdirs.user_data_path("speech-studio", False), Path("/my home").absolute()
    windows = shortcut(usual, r"C:\José N\.venv\Scripts\python.exe", "win32", {})
    assert windows.commands["continuous"] == (
        r'"C:\José N\.venv\Scripts\pythonw.exe" -P -m studio dictate --continuous'
    )
    variables = {"HF_HOME": "/a $b", "WAYLAND_DISPLAY": "0", "XDG_CURRENT_DESKTOP": "ubuntu:GNOME"}
    linux = shortcut(home, "/it's/python", "linux", variables | {"STUDIO_API_KEY": "secret"})
    assert shlex.split(linux.commands["once"]) == [
        *("env", "HF_HOME=/a $b", "/it's/python", "-P", "-m", "studio", "dictate"),
        *("--home", str(home), "--type"),
    ]
    assert "ydotoold" in linux.steps[0]
    assert shortcut(usual, "/python", "darwin", {}).commands["continuous"].endswith("&")


def test_the_box_follows_the_rules_of_dictation(open_page, studio, tmp_path):
    page, sockets, sent = (
        open_page(wav(tmp_path / "a.wav", scene(studio, THURSDAY)), "Dictation"),
        [],
        [],
    )

    def connected(socket):
        socket.on_message(lambda message: sent.append(json.loads(message)["type"]))
        sockets.append(socket)

    def answer(kind, **fields):
        sockets[0].send(json.dumps({"type": kind, **fields}))

    def say(*phrases):
        for phrase in phrases:
            answer("input_audio_buffer.committed")
            answer("transcription.completed", transcript=phrase, languages=[{"code": "en"}])

    page.route_web_socket("**/v1/realtime*", connected)
    page.reload()
    tab = page.locator("#tab-dictation")
    box = tab.get_by_label("Try dictation")
    expect(tab.locator("pre")).to_contain_text(f"{studio.settings.home}")
    tab.get_by_role("button", name="One utterance").click()
    expect(tab.locator("pre")).to_contain_text("--type")
    tab.get_by_role("button", name="Start dictating").click()
    wait_until(lambda: page.evaluate("1") and sent)
    assert sent[0] == "session.update"
    say("Send it to.", "The office.", "Wrong.", "Scratch that.", "On <b>Monday</b>.")
    expect(box).to_have_value("Send it to the office. On <b>Monday</b>. ")
    box.press_sequentially("Mine.")
    say("Scratch that.")
    expect(tab.get_by_text("Nothing was scratched")).to_be_visible()
    say("Stop dictation.")
    wait_until(lambda: page.evaluate("1") and "input_audio_buffer.clear" in sent)
    answer("input_audio_buffer.cleared")
    expect(tab.get_by_role("button", name="Start dictating")).to_be_visible()
    expect(page.get_by_role("button", name="Microphone on")).to_be_hidden()
    expect(box).to_have_value("Send it to the office. On <b>Monday</b>. Mine.")
