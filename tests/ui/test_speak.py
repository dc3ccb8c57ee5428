import re

import pytest
from playwright.sync_api import expect

from studio.audio.decode import decode
from studio.tasks.voices.collection import blend, rename
from tests.listening import THURSDAY, TWO_LINES, said
from tests.support import wait_until
from tests.ui.helpers import add_take, button, choose, ignore_errors

# Notes each word that lights up, however briefly, and whether sound was started inside a gesture.
WATCH = """() => {
  window.lit = [];
  new MutationObserver(() => {
    const word = document.querySelector(".speak-words mark")?.textContent;
    if (word) lit.push(word);
  }).observe(document.querySelector(".speak-words"), { childList: true, subtree: true });
  const resume = AudioContext.prototype.resume;
  AudioContext.prototype.resume = function () {
    window.startedBy ??= window.event?.type ?? "nothing";
    return resume.call(this);
  };
}"""


@pytest.fixture
def tab(page):
    expect(page.get_by_label("Voice: Heart")).to_be_visible()
    return page.locator("#tab-speak")


def test_a_take_lights_up_downloads_is_reused_and_leaves_no_dead_links(page, tab, studio):
    # Loading the model first keeps that wait out of the page's time-outs.
    said(studio, THURSDAY)
    text, speed = tab.locator("#speak-text textarea"), tab.get_by_label("Speed", exact=True)
    tab.get_by_label("Preset", exact=True).select_option(label="Slow and clear")
    expect(speed).to_have_value("0.8")
    page.evaluate(WATCH)
    text.fill(written := f"<b>{THURSDAY}</b>")
    text.press("Control+Enter")
    with page.expect_download() as download:
        choose(tab, "Export", "MP3")
    page.wait_for_function("lit.includes('Thursday.')")
    assert page.evaluate("startedBy") == "keydown"
    lit = page.evaluate("lit")
    assert len(lit) > 1 and lit == sorted(lit, key=THURSDAY.split().index)
    take = studio.library.takes.search(written)[0]
    assert decode(download.value.path()).seconds == pytest.approx(take.seconds, abs=0.1)
    assert take.chosen["voice"] == "bf_emma" and "language" not in take.chosen
    assert [cue.text.strip() for cue in studio.library.takes.cues(take.id)] == [THURSDAY]

    text.fill("A draft.")
    speed.fill("2")
    speed.fill("")
    speed.blur()
    expect(speed).to_have_value("2")
    page.get_by_role("tab", name="Library").click()
    row = page.locator(f"#tab-library li[data-id='{take.id}']")
    expect(row).to_contain_text("Emma · Kokoro · speed 0.8 · 0:0")
    choose(row, "More for", "Reuse")
    expect(text).to_have_value(written)
    expect(speed).to_have_value("0.8")
    expect(tab.get_by_label("Preset", exact=True)).to_have_value("?")
    page.reload()
    expect(button(tab, "Export")).to_be_visible()
    button(tab, "Undo").click()
    expect(text).to_have_value("A draft.")
    expect(speed).to_have_value("2")

    page.get_by_role("tab", name="Library").click()
    choose(row, "More for", "Delete")
    button(page.get_by_role("dialog", name=written), "Delete").click()
    expect(row).to_have_count(0)
    page.get_by_role("tab", name="Speak").click()
    expect(button(tab, "Export")).to_have_count(0)
    assert not take.path.exists()


def test_presets_name_what_is_in_force_and_follow_a_renamed_voice(open_page, studio, request):
    voice = blend(studio, "<i>Duo</i>", {"af_heart": 1, "bf_emma": 1})
    request.addfinalizer(lambda: studio.library.voices.delete(voice))
    tab = (page := open_page()).locator("#tab-speak")
    preset, speed = tab.get_by_label("Preset", exact=True), tab.get_by_label("Speed", exact=True)
    preset.select_option("skim")
    tab.get_by_label("Voice: Bella").click()
    button(page, "Use <i>Duo</i>").click()
    speed.fill("1.2")
    preset.focus()
    preset.blur()
    expect(preset).to_have_value("?")
    button(tab, "Save as a preset").click()
    page.get_by_label("Preset name").fill("Ours")
    page.keyboard.press("Enter")
    expect(preset).to_have_value("ours")
    saved = studio.catalog.presets.get("Ours", "speak")
    assert (saved.voice, saved.speed) == (voice.id, 1.2)

    rename(studio, voice.id, "Couple")
    preset.select_option("narrator")
    expect(tab.get_by_label("Voice: Heart")).to_be_visible()
    studio.catalog.presets.save("Lost", "speak", model="no-such-model")
    request.addfinalizer(lambda: (studio.catalog.presets.folder / "lost.toml").unlink())
    page.reload()
    preset.select_option("ours")
    expect(tab.get_by_label("Voice: Couple")).to_be_visible()

    preset.select_option("lost")
    expect(tab.get_by_text("is no longer available")).to_have_count(1)
    expect(preset).to_have_value("ours")
    button(tab, "Delete").click()
    button(page.get_by_role("dialog", name="Delete the preset “Ours”?"), "Delete").click()
    expect(preset).to_have_value("?")
    assert studio.catalog.presets.find("Ours", "speak") is None
    ignore_errors(page, "status of 400")


def test_a_voice_from_the_voices_tab_replaces_a_model_that_lacks_it(open_page, studio, monkeypatch):
    kokoro = studio.models.card("kokoro")
    narrow = kokoro.model_copy(
        update={"id": "narrow", "name": "Narrow", "voices": kokoro.voices[:1]}
    )
    monkeypatch.setitem(studio.catalog.cards, "narrow", narrow)
    tab = (page := open_page()).locator("#tab-speak")
    tab.get_by_text("More options").click()
    model = tab.get_by_label("Model", exact=True)
    model.select_option("narrow")
    page.wait_for_function("sessionStorage['speech-studio:speak settings'].includes('narrow')")
    # Other models' voices stay in the list.
    tab.get_by_label("Voice: Heart").click()
    expect(button(page.get_by_role("dialog"), "Use Emma")).to_be_visible()
    page.keyboard.press("Escape")
    page.get_by_role("tab", name="Voices").click()
    button(page.locator("#tab-voices"), "Use Emma").click()
    expect(tab.get_by_label("Voice: Emma")).to_be_visible()
    expect(model).to_have_value("auto")


def test_sound_starts_early_stop_frees_the_model_and_refusals_are_plain(page, tab, studio):
    text = tab.locator("#speak-text textarea")
    text.fill(f"{TWO_LINES} " * 100)
    button(tab, "Speak").click()
    expect(tab.locator(".speak-words")).to_contain_text("The morning train")
    assert any(worker.calls for worker in studio.models.workers("kokoro"))
    button(tab, "Stop").click()
    wait_until(lambda: not any(worker.calls for worker in studio.models.workers("kokoro")), 30)

    button(tab, "Speak").click()
    expect(tab.get_by_text("Playing while the rest is made")).to_be_visible()
    page.reload()
    expect(tab.get_by_text("reloaded before the last take was finished")).to_be_visible()

    text.fill("It is $5.")
    choose(tab, "More for this text", "Show what will be said")
    expect(tab.get_by_text("It is five dollars.")).to_be_visible()
    for refused, message in [("  ", "Nothing to say"), ("오늘은 날씨가 맑습니다.", "Download")]:
        text.fill(refused)
        button(tab, "Speak").click()
        expect(tab.locator(".error:visible")).to_contain_text(message)
    expect(tab.locator(".error:visible")).not_to_contain_text(re.compile("models pull|--"))
    ignore_errors(page, "status of 400")


def test_proofing_can_be_unticked_for_a_model_that_proofs_by_itself(open_page, studio, monkeypatch):
    card = studio.models.card("kokoro").model_copy(update={"proof_by_default": True})
    monkeypatch.setitem(studio.catalog.cards, "kokoro", card)
    page = open_page(viewport={"width": 390, "height": 800})
    tab = page.locator("#tab-speak")
    for control in (tab.get_by_label("Voice: Heart"), tab.locator(".speak-speed")):
        expect(control).to_be_in_viewport(ratio=1)
    expect(button(tab, "Speak")).to_be_in_viewport()
    tab.get_by_text("More options").click()
    box = tab.get_by_label("Check each sentence")
    expect(box).to_be_checked()

    def asked():
        tab.locator("#speak-text textarea").fill("Hello.")
        with page.expect_response("**/v1/audio/speech") as answer:
            button(tab, "Speak").click()
        expect(tab.get_by_text("Saved in the Library.")).to_be_visible()
        return answer.value.request.post_data_json["proof"]

    assert asked() is None
    box.uncheck()
    page.reload()
    assert asked() is False


def test_the_voice_follows_the_text_until_one_is_chosen_and_no_draft_is_lost(page, tab, studio):
    spanish = "El tren de la mañana llegó tarde otra vez, y volvimos a casa por el río."
    text, preset = tab.locator("#speak-text textarea"), tab.get_by_label("Preset", exact=True)
    text.fill(spanish)
    tab.get_by_label("Voice: Dora Spanish · Chosen automatically").click()
    expect(page.get_by_role("dialog").locator("[aria-current]")).to_contain_text("Automatic")
    button(page, "Use George").click()
    expect(tab.get_by_role("alert")).to_contain_text("The text is in Spanish")
    expect(tab.get_by_role("alert")).not_to_contain_text("ef_dora")
    tab.get_by_label("Voice: George").click()
    expect(page.get_by_role("dialog").locator("[aria-current]")).to_be_in_viewport()
    page.keyboard.press("Escape")
    preset.select_option(label="Default settings")
    expect(tab.get_by_label("Voice: Dora Spanish")).to_be_visible()

    guessed = add_take(studio, spanish, {"speed": 1.5}, voice="ef_dora", language="es", speed=1.5)
    orphan = add_take(studio, "Another take.", {"voice": "Gone", "speed": 2}, voice="Gone", speed=2)
    text.fill("My own draft.")

    def reuse(take):
        page.get_by_role("tab", name="Library").click()
        choose(page.locator(f"#tab-library li[data-id='{take.id}']"), "More for", "Reuse")
        expect(text).to_have_value(take.text)
        expect(tab.get_by_label("Speed", exact=True)).to_have_value(f"{take.settings['speed']}")

    reuse(guessed)
    text.fill(edited := "I have twenty cats, and they all live in the house by the river.")
    expect(tab.get_by_label("Voice: Heart English · Chosen automatically")).to_be_visible()
    reuse(orphan)
    expect(page.get_by_text("That take's voice is no longer here")).to_be_visible()
    page.reload()
    for earlier in (edited, "My own draft."):
        button(tab, "Undo").click()
        expect(text).to_have_value(earlier)

    page.close()
    studio.library.takes.delete(guessed.id)
    studio.library.takes.delete(orphan.id)


def test_the_preset_list_can_be_walked_and_a_cancelled_replacement_keeps_the_name(
    open_page, studio, request
):
    presets = studio.catalog.presets
    presets.save("Bad voice", "speak", voice="nobody")
    (broken := presets.folder / "broken.toml").write_text("speed = fast")
    request.addfinalizer(lambda: [broken.unlink(), (presets.folder / "bad-voice.toml").unlink()])
    tab = (page := open_page()).locator("#tab-speak")
    preset = tab.get_by_label("Preset", exact=True)
    expect(tab.get_by_text("A preset file has a mistake")).to_contain_text("broken.toml")
    preset.select_option(label="Audiobook")
    expect(tab.get_by_label("Voice: George")).to_be_visible()
    preset.press("ArrowDown")
    expect(button(tab, "Delete this preset")).to_be_visible()
    expect(preset).to_have_value("bad-voice")
    preset.blur()
    expect(preset).to_have_value("audiobook")

    button(tab, "Save as a preset").click()
    page.get_by_label("Preset name").fill("bad VOICE")
    page.keyboard.press("Enter")
    button(page.get_by_role("dialog", name="Replace the preset"), "Cancel").click()
    expect(page.get_by_role("dialog", name="Save these")).to_have_attribute("aria-busy", "false")
    expect(page.get_by_label("Preset name")).to_have_value("bad VOICE")
