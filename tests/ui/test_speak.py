import re

import pytest
from playwright.sync_api import expect

from studio.audio.decode import decode
from studio.tasks.voices.collection import blend, rename
from tests.listening import THURSDAY, TWO_LINES, said
from tests.support import wait_until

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


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def test_a_take_lights_up_downloads_is_reused_and_leaves_no_dead_links(page, tab, studio):
    # Loading the model first keeps that wait out of the page's time-outs.
    said(studio, THURSDAY)
    text, speed = tab.locator("#speak-text textarea"), tab.get_by_label("number input for Speed")
    tab.get_by_role("button", name="Slow and clear For taking").click()
    expect(speed).to_have_value("0.8")
    page.evaluate(WATCH)
    text.fill(written := f"<b>{THURSDAY}</b>")
    text.press("Control+Enter")
    with page.expect_download() as download:
        tab.get_by_role("link", name="MP3").click()
    page.wait_for_function("lit.includes('Thursday.')")
    assert page.evaluate("startedBy") == "keydown"
    lit = page.evaluate("lit")
    assert len(lit) > 1 and lit == sorted(lit, key=THURSDAY.split().index)
    take = studio.library.takes.search(written)[0]
    assert decode(download.value.path()).seconds == pytest.approx(take.seconds, abs=0.1)
    assert [cue.text.strip() for cue in studio.library.takes.cues(take.id)] == [THURSDAY]

    text.fill("A draft.")
    speed.fill("2")
    speed.fill("")
    speed.blur()
    expect(speed).to_have_value("2")
    page.get_by_role("tab", name="Library").click()
    row = page.locator(f"#tab-library li[data-id='{take.id}']")
    expect(row).to_contain_text("Emma · Kokoro · speed 0.8 · 0:0")
    row.get_by_role("button", name="Reuse").click()
    expect(text).to_have_value(written)
    expect(speed).to_have_value("0.8")
    expect(tab.get_by_label("Preset", exact=True)).to_have_value("?")
    page.reload()
    expect(tab.get_by_role("link", name="MP3")).to_be_visible()
    button(tab, "Undo").click()
    expect(text).to_have_value("A draft.")
    expect(speed).to_have_value("2")

    page.get_by_role("tab", name="Library").click()
    row.get_by_role("button", name="Delete").click()
    button(page.get_by_role("dialog", name=written), "Delete").click()
    expect(row).to_have_count(0)
    page.get_by_role("tab", name="Speak").click()
    expect(tab.get_by_role("link", name="MP3")).to_have_count(0)
    assert not take.path.exists()


def test_presets_name_what_is_in_force_and_follow_a_renamed_voice(page, tab, studio, request):
    voice = blend(studio, "<i>Duo</i>", {"af_heart": 1, "bf_emma": 1})
    request.addfinalizer(lambda: studio.library.voices.delete(voice))
    page.reload()
    preset, speed = tab.get_by_label("Preset", exact=True), tab.get_by_label("number input for")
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
    page.reload()
    preset.select_option("ours")
    expect(tab.get_by_label("Voice: Couple")).to_be_visible()

    studio.catalog.presets.save("Lost", "speak", model="no-such-model")
    request.addfinalizer(lambda: (studio.catalog.presets.folder / "lost.toml").unlink())
    page.reload()
    preset.select_option("lost")
    expect(tab.get_by_text("is no longer available")).to_have_count(1)
    expect(preset).to_have_value("ours")
    button(tab, "Delete").click()
    button(page.get_by_role("dialog", name="Delete the preset “Ours”?"), "Delete").click()
    expect(preset).to_have_value("?")
    assert studio.catalog.presets.find("Ours", "speak") is None
    page.errors[:] = [error for error in page.errors if "status of 400" not in error]


def test_a_voice_from_the_voices_tab_replaces_a_model_that_lacks_it(page, tab, studio, monkeypatch):
    kokoro = studio.models.card("kokoro")
    narrow = kokoro.model_copy(
        update={"id": "narrow", "name": "Narrow", "voices": kokoro.voices[:1]}
    )
    monkeypatch.setitem(studio.catalog.cards, "narrow", narrow)
    page.reload()
    tab.get_by_text("More options").click()
    model = tab.get_by_label("Model", exact=True)
    with page.expect_response("**/studio/voices"):
        model.select_option("narrow")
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

    text.fill("It is $5.")
    button(tab, "Show what will be said").click()
    expect(tab.get_by_text("It is five dollars.")).to_be_visible()
    for refused, message in [("  ", "Nothing to say"), ("오늘은 날씨가 맑습니다.", "Download")]:
        text.fill(refused)
        button(tab, "Speak").click()
        expect(tab.get_by_role("alert")).to_contain_text(message)
    expect(tab.get_by_role("alert")).not_to_contain_text(re.compile("models pull|--"))
    page.errors[:] = [error for error in page.errors if "status of 400" not in error]


def test_proofing_can_be_unticked_for_a_model_that_proofs_by_itself(open_page, studio, monkeypatch):
    card = studio.models.card("kokoro").model_copy(update={"proof_by_default": True})
    monkeypatch.setitem(studio.catalog.cards, "kokoro", card)
    page = open_page(viewport={"width": 390, "height": 800})
    tab = page.locator("#tab-speak")
    for control in (tab.get_by_label("Voice: Heart"), tab.locator("#speak-speed")):
        expect(control).to_be_in_viewport(ratio=1)
    expect(button(tab, "Speak")).to_be_in_viewport()
    tab.get_by_text("More options").click()
    box = tab.get_by_label("Check each sentence")
    expect(box).to_be_checked()

    def asked():
        with page.expect_request("**/v1/audio/speech") as sent:
            button(tab, "Speak").click()
        return sent.value.post_data_json["proof"]

    assert asked() is None
    box.uncheck()
    page.reload()
    assert asked() is False
    page.errors[:] = [error for error in page.errors if "status of 400" not in error]
