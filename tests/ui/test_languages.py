from playwright.sync_api import expect

from tests.listening import said
from tests.ui.helpers import choose


def test_speak_follows_the_text_until_a_voice_is_chosen_and_imports_a_dictionary(page, studio):
    # Loading the model first keeps that wait out of the page's time-outs.
    said(studio, "Ready.")
    tab = page.locator("#tab-speak")
    expect(page.get_by_label("Voice: Heart")).to_be_visible()
    text = tab.locator("#speak-text textarea")
    text.fill("El tren llegó con 2 horas de retraso.")
    choose(tab, "More for this text", "Show what will be said")
    expect(tab.get_by_text("con dos horas")).to_be_visible()
    expect(page.get_by_label("Voice: Dora")).to_be_visible()
    text.fill("Please close the door, Siobhan.")
    choose(tab, "More for this text", "Show what will be said")
    expect(page.get_by_label("Voice: Heart")).to_be_visible()
    tab.get_by_label("As phonemes").check()
    expect(tab.get_by_text("klˈOz")).to_be_visible()

    choose(tab, "More for this text", "Pronunciation")
    file = {"name": "words.csv", "mimeType": "text/csv", "buffer": "Siobhan,/ʃˈuːn/".encode()}
    page.get_by_label("Import entries").set_input_files(file)
    try:
        expect(page.get_by_text("Imported 1 entry.")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("dialog").get_by_role("link", name="Export").click()
        assert "Siobhan,/ʃˈuːn/" in download.value.path().read_text("utf-8")
        page.get_by_role("dialog").get_by_role("button", name="Close").click()
        expect(tab.get_by_text("dˈɔɹ, ʃˈun.")).to_be_visible()
    finally:
        studio.library.dictionary.delete("Siobhan")


def test_system_lists_a_languages_voices_with_their_licences(open_page):
    tab = open_page(tab="System").locator("#tab-system")
    tab.get_by_text("Voices in more languages").click()
    tab.get_by_label("Language", exact=True).select_option("German")
    row = tab.locator('li[data-id="piper-de_DE-thorsten-medium"]')
    expect(row).to_contain_text("CC0")
    expect(row.get_by_role("button", name="Download 63 MB")).to_be_visible()
    tab.get_by_label("Language", exact=True).select_option("Polish")
    expect(row).to_be_hidden()
