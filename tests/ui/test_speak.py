from playwright.sync_api import expect

from studio.tasks.listen.transcribe import transcribe
from tests.listening import MODEL, THURSDAY, TWO_LINES
from tests.support import wait_until, words


def test_a_preset_a_take_its_download_and_the_library(page, studio):
    tab = page.locator("#tab-speak")
    tab.get_by_label("Preset", exact=True).click()
    page.get_by_role("option", name="Skim").click()
    preset = studio.catalog.presets.get("skim", "speak")
    expect(tab.get_by_label("number input for Speed")).to_have_value(f"{preset.speed:g}")
    text = tab.locator("#speak-text textarea")
    text.fill(f"<b>{THURSDAY}</b>")
    text.press("Control+Enter")
    with page.expect_download() as download:
        tab.get_by_role("link", name="MP3").click()
    assert words(transcribe(studio, download.value.path(), model=MODEL).text) == words(THURSDAY)
    take = studio.library.takes.search("Thursday")[0]
    assert (take.settings["voice"], take.settings["speed"]) == (preset.voice, preset.speed)

    text.fill("")
    page.get_by_role("tab", name="Library").click()
    card = page.locator(".library-item", has_text=f"<b>{THURSDAY}</b>")
    card.get_by_role("button", name="Reuse").click()
    expect(text).to_have_value(take.text)
    page.get_by_role("tab", name="Library").click()
    page.once("dialog", lambda dialog: dialog.accept())
    card.get_by_role("button", name="Delete").click()
    expect(card).to_have_count(0)
    assert not take.path.exists()


def test_sound_starts_early_stop_frees_the_model_and_empty_text_is_explained(page, studio):
    tab = page.locator("#tab-speak")
    tab.locator("#speak-text textarea").fill(f"{TWO_LINES} " * 100)
    tab.get_by_role("button", name="Speak", exact=True).click()
    expect(tab.locator(".speak-time")).to_contain_text("0:01 /")
    assert any(worker.calls for worker in studio.workers.status("kokoro"))
    tab.get_by_role("button", name="Stop").click()
    wait_until(lambda: not any(worker.calls for worker in studio.workers.status("kokoro")), 10)

    tab.locator("#speak-text textarea").fill("  ")
    tab.get_by_role("button", name="Speak", exact=True).click()
    expect(page.get_by_text("Nothing to say")).to_be_visible()
    page.errors[:] = [error for error in page.errors if "status of 400" not in error]


def test_every_tab_fits_a_phone(open_page):
    page = open_page(viewport={"width": 390, "height": 800}, color_scheme="dark")
    for name in ("Script", "Voices", "Live", "Transcribe", "Converse", "Library", "System", "API"):
        if (shown := page.get_by_role("tab", name=name, exact=True)).is_visible():
            shown.click()
        else:
            page.locator(".overflow-menu > button").first.click()
            page.locator(".overflow-dropdown").first.get_by_text(name, exact=True).click()
        expect(page.locator(f"#tab-{name.lower()}")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, name


def test_proofing_can_be_unticked_for_a_model_that_proofs_by_itself(open_page, studio, monkeypatch):
    card = studio.models.card("kokoro").model_copy(update={"proof_by_default": True})
    monkeypatch.setitem(studio.catalog.cards, "kokoro", card)
    tab = open_page().locator("#tab-speak")
    tab.get_by_text("More options").click()
    box = tab.get_by_label("Listen to each sentence")
    expect(box).to_be_checked()
    box.uncheck()
    tab.locator("#speak-text textarea").fill("Nobody checks this.")
    tab.get_by_role("button", name="Speak", exact=True).click()
    (take,) = wait_until(lambda: studio.library.takes.search("Nobody checks"), 120)
    assert take.settings["proof"] is False
