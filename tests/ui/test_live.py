from playwright.sync_api import expect

from tests.listening import TWO_LINES, scene, wav
from tests.support import words

# Keeps everything that the captions ever showed, and the highest level.
_WATCH = """() => {
  const text = document.querySelector(".live-text"), level = document.querySelector(".live-level");
  window.seen = { settled: [], unsettled: [], level: 0 };
  new MutationObserver(() => {
    seen.settled.push([...text.children].map((line) => line.firstChild.data).join(""));
    seen.unsettled.push(text.querySelector("p:last-child span")?.textContent ?? "");
    seen.level = Math.max(seen.level, level.ariaValueNow);
  }).observe(text.parentNode,
    { subtree: true, childList: true, characterData: true, attributes: true });
}"""


def test_talking_then_stopping_keeps_every_word(open_page, studio, tmp_path):
    microphone = wav(tmp_path / "talk.wav", scene(studio, 1, TWO_LINES, 5))
    page = open_page(microphone, "Live", permissions=["clipboard-read", "clipboard-write"])
    tab = page.locator("#tab-live")
    tab.get_by_label("Keep the recording").check()
    page.evaluate(_WATCH)
    tab.get_by_role("button", name="Start listening").press("Enter")
    expect(tab.get_by_role("log")).to_contain_text("river")
    tab.get_by_role("button", name="Stop").press("Enter")
    expect(tab.get_by_text("Saved in the Library.")).to_be_visible()

    seen = page.evaluate("seen")
    assert words(seen["settled"][-1]) == words(TWO_LINES)
    assert all(seen["settled"][-1].startswith(earlier) for earlier in seen["settled"])
    assert seen["level"] > 50
    tab.get_by_role("button", name="Copy").click()
    expect(tab.get_by_role("button", name="Copied")).to_be_visible()
    assert words(page.evaluate("navigator.clipboard.readText()")) == words(TWO_LINES)
    with page.expect_download() as download:
        tab.get_by_role("link", name="SRT").click()
    assert "river" in download.value.path().read_text("utf-8")
    assert studio.library.transcripts.search()[0].recording.is_file()


def test_a_denied_microphone_and_own_presets(open_page, studio):
    page = open_page(
        tab="Live", args=["--use-fake-device-for-media-stream", "--deny-permission-prompts"]
    )
    tab, presets = page.locator("#tab-live"), studio.catalog.presets
    tab.get_by_role("button", name="Start listening").click()
    expect(tab.get_by_role("alert")).to_contain_text("The browser blocked the microphone")
    expect(tab.get_by_role("button", name="Start listening")).to_be_enabled()

    def choose(name):
        tab.get_by_label("Preset", exact=True).click()
        page.get_by_role("option", name=name).click()

    choose("Into English")
    expect(tab.get_by_label("Translate into English")).to_be_checked()
    tab.get_by_label("Vocabulary").fill("Kathryn")
    tab.get_by_text("Your presets").click()
    tab.get_by_label("Preset name").fill("Meetings")
    tab.get_by_role("button", name="Save").click()
    expect(tab.get_by_label("Preset", exact=True)).to_have_value("Meetings")
    saved = presets.get("Meetings", "listen")
    assert (saved.prompt, saved.translate) == ("Kathryn", True)

    tab.get_by_label("Preset name").fill("Calls")
    tab.get_by_role("button", name="Rename").click()
    expect(tab.get_by_label("Preset", exact=True)).to_have_value("Calls")
    tab.get_by_role("button", name="Delete").click()
    expect(tab.get_by_label("Preset", exact=True)).to_have_value("None")
    assert presets.find("Calls", "listen") is None
