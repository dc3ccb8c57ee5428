import base64
import json
import re

from playwright.sync_api import expect

from studio.text.transcript import Segment
from tests.listening import TWO_LINES, scene, wav
from tests.support import wait_until, words
from tests.ui.helpers import choose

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
    page = open_page(microphone, "Live captions", permissions=["clipboard-read", "clipboard-write"])
    tab, sign = page.locator("#tab-live"), page.get_by_role("button", name="Microphone on")
    tab.get_by_label("Keep the recording").check()
    # This also draws the number that may be left empty.
    tab.get_by_text("More options").click()
    tab.get_by_label("Model", exact=True).select_option("whisper-base")
    page.evaluate(_WATCH)
    tab.get_by_role("button", name="Start listening").press("Enter")
    expect(tab.get_by_role("log")).to_contain_text("river")
    page.get_by_role("tab", name="Transcribe").click()
    sign.click()
    tab.get_by_role("button", name="Stop").dblclick(delay=100)
    expect(tab.get_by_text("Saved in the Library.")).to_be_visible()
    expect(sign).to_be_hidden()

    seen = page.evaluate("seen")
    assert words(seen["settled"][-1]) == words(TWO_LINES)
    assert all(seen["settled"][-1].startswith(earlier) for earlier in seen["settled"])
    assert seen["level"] > 50
    page.reload()
    choose(tab, "Export", "Copy the text")
    expect(page.get_by_text("Copied.")).to_be_visible()
    assert words(page.evaluate("navigator.clipboard.readText()")) == words(TWO_LINES)
    expect(tab.get_by_label("Keep the recording")).to_be_checked()
    with page.expect_download() as download:
        choose(tab, "Export", "SRT")
    assert "river" in download.value.path().read_text("utf-8")
    tab.get_by_role("button", name="Open in Transcribe").click()
    expect(page.get_by_label("Play the recording")).to_be_enabled()

    # A correction made elsewhere shows here too.
    stored = studio.library.transcripts.search(limit=1)[0]
    assert re.fullmatch(r"Live captions, [\d-]+ \d\d:\d\d:\d\d", stored.title)
    studio.library.transcripts.replace_from(stored.id, 0, [Segment(" Corrected.", 0, 1)], "en", 1)
    page.get_by_role("tab", name="Live captions").click()
    expect(tab.get_by_role("log")).to_have_text("Corrected.")


def test_the_warning_of_a_lag_goes_with_the_lag(open_page, studio, tmp_path):
    sockets = []
    page = open_page(
        wav(tmp_path / "talk.wav", scene(studio, 5)),
        "Live captions",
        before=lambda page: page.route_web_socket("**/v1/realtime", lambda s: sockets.append(s)),
    )
    tab = page.locator("#tab-live")
    tab.get_by_role("button", name="Start listening").click()
    expect(tab.get_by_role("button", name="Stop")).to_be_visible()
    wait_until(lambda: page.evaluate("1") and sockets)

    def send(kind, **fields):
        sockets[0].send(json.dumps({"type": f"transcription.{kind}", **fields}))

    send("partial", text="So", pause=False, backlog_s=4)
    send("notice", details={"code": "captions_behind", "message": "They are behind."})
    send("notice", details={"code": "not_stored", "message": "The captions are not being saved."})
    expect(tab).to_contain_text("4 s behind")
    send("partial", text="So far", pause=False, backlog_s=0.2)
    expect(tab.get_by_role("log")).to_have_text("So far")
    expect(tab).not_to_contain_text("behind")
    expect(tab).to_contain_text("not being saved")


def test_a_denied_microphone_a_wrong_number_and_presets(open_page, studio):
    page = open_page(
        tab="Live captions",
        args=["--use-fake-device-for-media-stream", "--deny-permission-prompts"],
    )
    tab, presets = page.locator("#tab-live"), studio.catalog.presets
    preset, model = (tab.get_by_label(name, exact=True) for name in ("Preset", "Model"))
    start = tab.get_by_role("button", name="Start listening")
    start.click()
    expect(tab.get_by_role("alert")).to_contain_text("The browser blocked the microphone")
    tab.get_by_text("More options").click()
    preset.select_option(label="Quickest")
    expect(model).to_have_value("whisper-base")
    tab.get_by_label("Seconds before").fill("0")
    start.click()
    expect(tab.get_by_role("alert")).to_contain_text("give a number from 0.08 to 10")
    preset.select_option(label="Default settings")
    expect(model).to_have_value("auto")

    tab.get_by_label("Prompt").fill("Kathryn")
    tab.get_by_label("Translate into English").check()
    for name in ("Quickest", "Default settings"):
        preset.select_option(label=name)
    expect(tab.get_by_label("Prompt")).to_have_value("")
    tab.get_by_role("button", name="Undo").click()
    expect(preset).to_have_value("?")
    with page.expect_popup() as popup:
        page.evaluate("void open(location.href, '_blank', 'noopener')")
    expect(popup.value.locator("#tab-live").get_by_label("Prompt")).to_have_value("Kathryn")
    popup.value.locator("#tab-live").get_by_text("More options").click()
    popup.value.locator("#tab-live").get_by_label("Prompt").press_sequentially(" elsewhere")
    page.wait_for_function("localStorage['speech-studio:live settings'].includes('elsewhere')")
    popup.value.close()
    page.reload()
    expect(tab.get_by_label("Prompt")).to_have_value("Kathryn")
    tab.get_by_text("More options").click()
    tab.get_by_role("button", name="Save as a preset").click()
    page.get_by_role("dialog").get_by_label("Preset name").fill("Meetings")
    page.keyboard.press("Enter")
    expect(preset.locator("option:checked")).to_have_text("Meetings")
    saved = presets.get("Meetings", "listen")
    presets.delete(saved)
    assert (saved.prompt, saved.translate, saved.delay_s) == ("Kathryn", True, None)


def test_another_tab_is_captioned(open_page, studio, server, tmp_path):
    choose = ["--auto-select-tab-capture-source-by-title=The call"]
    page = open_page(tab="Live captions", args=choose, muted=False)
    call = page.context.browser.new_page()
    sound = base64.b64encode(
        wav(tmp_path / "call.wav", scene(studio, 1, TWO_LINES, 1)).read_bytes()
    )
    source = f"data:audio/wav;base64,{sound.decode()}"
    call.set_content(f"<title>The call</title><audio src='{source}'></audio><button>Join</button>")
    tab = page.locator("#tab-live")
    tab.get_by_label("Microphone", exact=True).select_option("A browser tab")
    tab.get_by_role("button", name="Start listening").click()
    expect(tab.get_by_role("button", name="Stop")).to_be_visible()
    call.get_by_role("button").click()
    call.evaluate("document.querySelector('audio').play()")
    call.wait_for_function("document.querySelector('audio').ended")
    call.close()
    expect(tab.get_by_text("The tab is no longer shared")).to_be_visible()
    expect(tab.get_by_text("Saved in the Library.")).to_be_visible()
    assert words(tab.get_by_role("log").inner_text()) == words(TWO_LINES)
