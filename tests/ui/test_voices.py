from playwright.sync_api import expect

from studio.audio.decode import decode
from tests.listening import TWO_LINES, scene, wav
from tests.support import words

NAME = "<i>Maya</i>"


def test_an_upload_becomes_a_voice_in_speak(open_page, studio, tmp_path):
    page = open_page(tab="Voices")
    tab = page.locator("#tab-voices")
    clip = wav(tmp_path / "clip.wav", scene(studio, 2, TWO_LINES, 1))
    with page.expect_file_chooser() as chooser:
        tab.get_by_role("button", name="Choose a file").click()
    chooser.value.set_files(clip)
    transcript = tab.get_by_label("What the kept part says")
    expect(transcript).not_to_be_empty()
    assert words(transcript.input_value()) == words(TWO_LINES)
    transcript.fill(corrected := TWO_LINES.replace("again.", "again!"))
    tab.get_by_label("Name of the clone").fill(NAME)
    tab.get_by_role("button", name="Clone this voice").click()
    expect(page.get_by_text("Cloning needs consent")).to_be_visible()
    tab.get_by_label("This is my own voice").check()
    tab.get_by_role("button", name="Clone this voice").click()
    expect(tab.get_by_role("progressbar", name=f"Cloning {NAME}")).to_be_visible()

    card = tab.get_by_role("article", name=NAME, exact=True)
    expect(card).to_be_visible(timeout=540_000)
    voice = studio.library.voices.get(NAME)
    assert voice.transcript == corrected and voice.consented_at
    card.get_by_role("button", name="Use").click()
    expect(page.locator("#speak-voice input")).to_have_value(f"{NAME} · your clone")
    page.locator("#speak-text textarea").fill("Good morning.")
    page.get_by_role("button", name="Speak", exact=True).click()
    with page.expect_download() as download:
        page.locator("#tab-speak").get_by_role("link", name="WAV").click()
    assert decode(download.value.path()).seconds > 0.5
    assert studio.library.takes.search()[0].settings["voice"] == NAME
    studio.library.voices.delete(voice)
