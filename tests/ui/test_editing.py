"""Editing a recording through its transcript, as a podcaster would."""

from playwright.sync_api import expect

from studio.tasks.listen import editing
from studio.tasks.recordings import stored
from studio.text.transcript.spoken import Cursor
from tests.recordings import add_recording, heard
from tests.ui.documents import Document

PLAYER = "#tab-transcribe .doc-player video"


def test_words_are_cut_skipped_restored_cleaned_up_and_exported(open_page, studio):
    talk = add_recording(studio)
    doc = Document(page := open_page(tab="Transcribe"), "transcribe")
    tab, lines, press = doc.tab, doc.lines, doc.press
    panel = tab.get_by_role("group", name="Clean up")

    def struck(*texts):
        shown = "(texts) => `${[...CSS.highlights.get('doc-cut') ?? []]}` === `${texts}`"
        page.wait_for_function(shown, arg=texts)

    def select(line, start, length):
        lines.nth(line).focus()
        for key in ["ArrowRight"] * start + ["Shift+ArrowRight"] * length:
            page.keyboard.press(key)

    press("Counting.wav")
    expect(panel).to_contain_text("The original file takes 1.9 MB.")
    select(0, 5, 4)
    doc.button("Cut").dblclick()
    struck("two three.")
    lines.first.focus()
    page.keyboard.type("So ")
    struck("two three.")
    expect(tab).to_contain_text("Correction saved.")
    page.reload()
    struck("two three.")

    page.eval_on_selector(
        PLAYER, "(media) => media.onseeking = () => window.jumps.push(media.currentTime)"
    )
    page.evaluate("window.jumps = []")
    press("Play the recording")
    page.wait_for_function("jumps.some((seconds) => seconds > 2 && seconds < 2.5)")
    page.eval_on_selector(PLAYER, "(media) => media.pause()")

    select(0, 11, 3)
    page.keyboard.press("Control+Shift+x")
    struck("two")
    panel.get_by_role("button", name="Shorten pauses").click()
    expect(doc.dialog).to_contain_text("2 long pauses found.")
    with page.expect_response(lambda response: "/preview" in response.url) as preview:
        doc.confirm("Play the sound after")
    assert preview.value.ok
    doc.confirm("Apply")
    expect(panel).to_contain_text("2 shortened")

    doc.choose("Export", "Audio…")
    doc.dialog.get_by_label("Format").select_option("flac")
    with page.expect_download() as download:
        doc.confirm("Export")
    assert download.value.suggested_filename == "Counting-edited.flac"
    assert heard(download.value.path()) == "One three. Four um, five. Six seven."
    with page.expect_download() as download:
        doc.choose("Export", "Subtitles (SRT)")
    assert "So One three." in download.value.path().read_text("utf-8")

    press("Undo")
    expect(panel).not_to_contain_text("shortened")
    expect(panel.get_by_role("link")).to_be_hidden()
    editing.reword(studio, talk, {2: "Well, six seven."})
    lines.last.focus()
    press("Cut line")
    expect(tab).to_contain_text("changed in another window")
    struck("two")
    doc.ignore_refusals()
    # A cut that another window made shows when the user comes back to this one.
    stored.cut(studio, talk, Cursor(1, ""), Cursor(1, "Four"))
    page.evaluate("dispatchEvent(new Event('focus'))")
    struck("two", "Four")
    press("Delete the original file")
    doc.confirm("Delete")
    expect(panel.get_by_text("The original file takes")).to_be_hidden()
    assert not studio.library.transcripts.original(talk).exists()
    page.close()
    studio.library.transcripts.delete(talk)
