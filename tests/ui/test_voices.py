import time

import pytest
from playwright.sync_api import expect

from studio.hardware.assumed import assume
from studio.models.trial import Result
from studio.server import Server
from studio.tasks.voices import clone
from tests.listening import THURSDAY, TWO_LINES, scene, wav
from tests.support import words

NAME = "<i>Maya</i>"


@pytest.fixture(autouse=True)
def _no_voice_stays(studio):
    before = studio.library.voices.all()
    yield
    for voice in studio.library.voices.all():
        if voice not in before:
            studio.library.voices.delete(voice)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def test_a_draft_is_mended_moved_reloaded_and_cloned(open_page, studio, tmp_path, monkeypatch):
    def learn_until_stopped(studio, voice, card, on_progress):
        while True:
            on_progress(0.4, "Learning the voice")
            time.sleep(0.05)

    monkeypatch.setattr(clone, "enrol", learn_until_stopped)
    page = open_page(tab="Voices")
    tab = page.locator("#tab-voices")
    error = tab.locator(".error:visible")
    file, transcript = tab.get_by_label("Drop a recording"), tab.get_by_label("What the kept part")
    file.set_input_files(wav(tmp_path / "quiet.wav", scene(studio, 3)))
    expect(error).to_contain_text("quiet.wav holds no speech")
    file.set_input_files(wav(tmp_path / "clip.wav", scene(studio, THURSDAY, 8, TWO_LINES, 3)))
    expect(transcript).not_to_be_empty()
    assert words(transcript.input_value()) == words(TWO_LINES)
    transcript.fill(mended := TWO_LINES.replace("train", "tram"))
    tab.get_by_label("Name of the clone").fill(NAME)

    window = tab.get_by_role("slider", name="Start of the kept part")
    start = window.get_attribute("aria-valuenow")
    window.press("PageUp")
    expect(error).to_contain_text("s on, clip.wav holds no speech")
    expect(window).to_have_attribute("aria-valuenow", start)
    window.press("ArrowRight")
    expect(button(tab, "Undo")).to_be_visible()
    assert "tram" in transcript.input_value() or "train" not in transcript.input_value()
    button(tab, "Undo").click()
    page.reload()
    expect(transcript).to_have_value(mended)
    expect(window).to_have_attribute("aria-valuenow", start)

    # As after a restart, the studio no longer has the file.
    for upload in studio.scratch.folder.glob("*.upload"):
        upload.unlink()
    button(tab, "Clone this voice").click()
    expect(error).to_contain_text("Cloning needs consent")
    expect(error).not_to_contain_text("--consent")
    tab.get_by_label("This is my own voice").check()
    button(tab, "Clone this voice").click()
    expect(tab.get_by_role("progressbar", name=NAME)).to_have_js_property("value", 0.4)
    voice = studio.library.voices.get(NAME)
    assert voice.transcript == mended and voice.consented_at and 2 < voice.seconds < 8

    button(tab, f"Use {NAME}").click()
    page.locator("#speak-text textarea").fill("Good morning.")
    button(page.locator("#tab-speak"), "Speak").click()
    bar = page.get_by_role("progressbar", name="Learning the voice")
    expect(bar).to_have_js_property("value", 0.4)
    page.get_by_role("tab", name="Voices").click()
    button(tab, f"Stop {NAME}").click()
    expect(tab.get_by_text("Not learnt yet")).to_be_visible()
    page.errors[:] = [error for error in page.errors if "status of 4" not in error]


def test_recording_shows_the_microphone_sign(open_page, studio, tmp_path):
    page = open_page(wav(tmp_path / "room.wav", scene(studio, 5)))
    button(page, "Clone a voice").click()
    button(page, "Record with the microphone").click()
    expect(sign := button(page, "Microphone on")).to_be_visible()
    page.get_by_role("button", name="Stop recording (0:0").click()
    expect(sign).to_be_hidden()
    expect(page.get_by_text("Your recording holds no speech")).to_be_visible()
    page.errors[:] = [error for error in page.errors if "status of 400" not in error]


def test_a_blend_is_renamed_exported_deleted_and_imported(open_page, studio):
    page = open_page(tab="Voices")
    tab, dialog = page.locator("#tab-voices"), page.get_by_role("dialog")
    button(tab, "Blend").click()
    tab.get_by_label("Second voice: Bella").click()
    button(dialog, "Use George").click()
    tab.get_by_label("number input for Share").fill("25")
    tab.get_by_label("Name of the blend").fill("Mix")
    page.keyboard.press("Enter")
    expect(tab.get_by_text("75% Heart + 25% George")).to_be_visible()
    button(tab, "Rename Mix").click()
    dialog.get_by_label("Name", exact=True).fill(NAME)
    page.keyboard.press("Enter")
    with page.expect_download() as download:
        tab.get_by_role("link", name=f"Export {NAME}").click()
    button(tab, f"Delete {NAME}").click()
    button(dialog, "Delete").click()
    expect(button(tab, f"Use {NAME}")).to_have_count(0)

    button(tab, "Import").click()
    tab.get_by_label("Drop an exported voice").set_input_files(download.value.path())
    expect(button(tab, f"Use {NAME}")).to_be_visible()
    assert studio.library.voices.get(NAME).blend == {"af_heart": 0.75, "bm_george": 0.25}
    button(tab, "Use Onyx").click()
    expect(page.locator("#tab-speak").get_by_label("Voice: Onyx")).to_be_visible()


def test_the_closer_copy_is_offered_with_its_size_and_then_its_pace(
    open_page, fresh_studio, tmp_path, monkeypatch
):
    weights = tmp_path / "weights"
    local = fresh_studio(model_folders={"qwen3-tts-0.6b-base": weights}, cache_dir=tmp_path / "c")
    local.machine.facts = assume("cpu")
    results = [Result("a test sentence came back as 'hiss'.", 2.1), Result(rtf=2.1)]
    monkeypatch.setattr(local.models._checks, "_first_load", lambda card: results.pop(0))
    for name in local.models.card("qwen3-tts-0.6b-base").files:
        (weights / name).parent.mkdir(parents=True, exist_ok=True)
        (weights / name).touch()
    with (server := Server(local)).running():
        page = open_page(tab="Voices", url=server.url)
        offer = page.locator("#voices-zero-shot")
        for said in ("closer, slower copy", "2.5 GB", "not measured yet", "real weights"):
            expect(offer).to_contain_text(said)
        offer.get_by_role("button", name="Check it").click()
        expect(offer).to_contain_text("failed its first-load check")
        offer.get_by_role("button", name="Check it again").click()
        expect(offer).to_contain_text("except in Converse")
        page.reload()
        expect(offer).to_contain_text("ten seconds of speech took it 21 s")
        page.close()
