from playwright.sync_api import expect

from studio.audio.clip import silence
from studio.audio.encode import write_audio
from tests.engines.chat.server import chat_server
from tests.meeting import SAID, TRANSCRIPT, inventive
from tests.ui.documents import Document


def test_a_remark_is_found_and_played_and_the_meeting_gets_notes(open_page, studio, monkeypatch):
    transcripts = studio.library.transcripts
    meeting = transcripts.add("Launch.m4a", TRANSCRIPT, {})
    write_audio(sound := studio.scratch.path(".flac"), silence(50, 16000), "flac", 16000)
    transcripts.keep_recording(meeting, sound)
    doc = Document(page := open_page(tab="Library"), "transcribe")
    panel, selected = (
        doc.tab.get_by_role("group", name="Notes", exact=True),
        doc.tab.locator(".doc-line.selected"),
    )

    page.get_by_label("Search the Library").fill("“Poster” PRINT")
    hit = page.locator("#tab-library").get_by_role("button", name="0:35 Priya: We decided not")
    expect(hit.locator("mark")).to_have_text(["print", "posters"])
    hit.click()
    expect(selected).to_have_text(SAID[7][1])
    doc.button("Pause the recording").click()

    with chat_server(inventive) as chat:
        monkeypatch.setattr(studio.settings, "chat_url", chat.url)
        page.reload()
        doc.button("Write notes").dblclick()
        expect(panel).to_contain_text("4 items were left out")
        expect(panel).to_contain_text("Posters cost <b>too</b> much.")
        panel.get_by_label("Ask about this transcript").fill("Who fixes the tests?")
        page.keyboard.press("Enter")
        panel.get_by_role("button", name="Tom does.").click()
        expect(selected).to_have_text(SAID[4][1])
        assert len(chat.requests) == 2

    doc.lines.first.click()
    page.keyboard.type("x")
    expect(panel.get_by_text("The transcript has changed")).to_have_count(2)
    page.reload()
    with page.expect_download() as download:
        doc.choose("More for the notes", "Export as Markdown")
    assert download.value.suggested_filename == "Launch notes.md"
    text = download.value.path().read_text("utf-8")
    assert "**Tom:** Fix the payment tests." in text and "## Who fixes the tests?" in text
    page.close()
    transcripts.delete(meeting)
