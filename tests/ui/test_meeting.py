import re

from playwright.sync_api import expect

from studio.audio.decode import decode
from tests.listening import RATE, scene, wav


def test_a_meeting_is_labelled_on_stop_and_a_speaker_is_remembered(
    open_page, studio, speaker_model, recordings, tmp_path
):
    reader, caller = (decode(recordings / f"{name}.wav", RATE) for name in ("reader-1", "caller-5"))
    page = open_page(wav(tmp_path / "a.wav", scene(studio, 1, reader, 1, caller)), "Live captions")
    tab, dialog = page.locator("#tab-live"), page.get_by_role("dialog")
    tab.get_by_label("Preset", exact=True).select_option("Meeting")
    expect(tab.get_by_text("The recording is kept.")).to_be_visible()
    expect(tab.get_by_label("Also hear this computer’s sound")).not_to_be_checked()
    tab.get_by_role("button", name="Start listening").dblclick()
    expect(tab.get_by_role("log")).to_contain_text(
        re.compile("hearts", re.IGNORECASE), timeout=120_000
    )
    tab.get_by_role("button", name="Stop").dblclick()
    labels = tab.locator(".live-speaker")
    expect(labels).to_have_text(["Speaker 1:", "Speaker 2:"], timeout=120_000)

    tab.get_by_role("button", name="Open in Transcribe").click()
    page.locator("#tab-transcribe .doc-person").first.click()
    dialog.get_by_label("Remember this speaker").check()
    dialog.get_by_label("Speaker’s name").fill("<b>Jane")
    dialog.get_by_role("button", name="Save").click()
    expect(page.locator("#tab-transcribe .doc-person").first).to_contain_text("<b>Jane")
    assert studio.library.remembered_speakers.names() == ["<b>Jane"]

    page.get_by_role("tab", name="Live captions").click()
    page.reload()
    expect(labels).to_have_text(["<b>Jane:", "Speaker 2:"])
    tab.get_by_text("Remembered speakers").click()
    tab.get_by_role("button", name="Forget <b>Jane").click()
    dialog.get_by_role("button", name="Forget").click()
    expect(tab.get_by_text("Remembered speakers")).to_be_hidden()
    assert studio.library.remembered_speakers.names() == []
