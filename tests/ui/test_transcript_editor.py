import av
from playwright.sync_api import expect

from studio.audio.decode import decode
from studio.library.voices import Voice
from studio.tasks.listen import editing
from studio.text.transcript import Segment, Transcript, Word
from studio.text.transcript.segments import join_words
from tests.listening import RATE, scene, video
from tests.support import wait_until
from tests.ui.documents import Document
from tests.ui.helpers import held_back


def test_opening_focuses_the_title_unless_the_user_is_already_in_a_line(open_page, studio):
    studio.library.transcripts.add("Quick start", Transcript((Segment(" Hello.", 0, 1),)), {})
    doc = Document(page := open_page(tab="Transcribe"), "transcribe")
    doc.press("Quick start")
    expect(doc.tab.get_by_role("heading", name="Quick start")).to_be_focused()
    doc.press("All transcripts")
    expect(doc.button("Quick start")).to_be_visible()

    # The list is refreshed after the transcript is shown, so its new row marks the end of opening.
    with held_back(page, "**/transcribe/listed"):
        doc.press("Quick start")
        doc.lines.first.click()
        studio.library.transcripts.add("A later one", Transcript((Segment(" Bye.", 0, 1),)), {})
    expect(doc.tab.get_by_text("A later one")).to_be_attached()
    expect(doc.lines.first).to_be_focused()


def test_lines_are_replaced_split_joined_given_speakers_and_undone(open_page, studio):
    library = studio.library.transcripts
    sure = {" Planning": 0.9, " with": 0.9, " Ann": 0.2, " now.": 0.9}
    first = join_words([Word(text, n, n + 1, p) for n, (text, p) in enumerate(sure.items())])
    talk = library.add("Plans", Transcript((first, Segment(" Ann agrees.", 5, 6))), {})
    doc = Document(page := open_page(tab="Transcribe"), "transcribe")
    tab, lines, press = doc.tab, doc.lines, doc.press
    original = ["Planning with Ann now.", "Ann agrees."]

    press("Plans")
    press("Uncertain words 1")
    assert doc.lit("uncertain") == ["Ann"]
    press("Find and replace")
    tab.get_by_label("Search this transcript").fill("ann")
    expect(tab.locator(".doc-count")).to_have_text("1 of 2")
    tab.get_by_label("Replace with").fill("$& Ann")
    doc.button("Replace all").dblclick()
    expect(lines).to_have_text(["Planning with $& Ann now.", "$& Ann agrees."])
    press("Undo")
    expect(lines).to_have_text(original)
    expect(doc.button("Undo")).to_be_disabled()
    page.keyboard.press("Control+Shift+z")
    expect(lines.last).to_have_text("$& Ann agrees.")
    page.reload()
    press("Undo")
    expect(lines).to_have_text(original)
    press("Find and replace")
    tab.get_by_label("Search this transcript").fill("ann")
    tab.get_by_label("Replace with").fill("Bo")
    page.keyboard.press("Enter")
    expect(lines).to_have_text(["Planning with Bo now.", "Ann agrees."])

    # Typed, and split before the typing has been saved.
    lines.first.fill("Planning with Jo now.")
    for key in [*["ArrowLeft"] * 4, "Shift+Enter"]:
        page.keyboard.press(key)
    expect(lines).to_have_text(["Planning with Jo", "now.", "Ann agrees."])
    expect(lines.nth(1)).to_be_focused()
    page.keyboard.press("Backspace")
    expect(lines).to_have_count(2)
    page.keyboard.press("Control+z")
    expect(lines).to_have_count(3)

    page.keyboard.press("Escape")
    doc.drag(0, 1)
    doc.choose("Speaker", "Someone new…")
    page.get_by_label("Speaker’s name").fill(name := "<b>Mrs. Zoë O’Halloran</b>")
    page.keyboard.press("Enter")
    expect(tab.locator(".doc-speaker")).to_have_text([name, "No speaker"])
    doc.choose("No speaker", "Someone new…")
    page.get_by_label("Speaker’s name").fill("Ann")
    page.keyboard.press("Enter")
    expect(tab.locator(".doc-speaker")).to_have_text([name, "Ann"])
    assert [line.speaker for line in library.load(talk).segments] == [name, name, "Ann"]
    tab.locator(".doc-person").first.click()
    page.get_by_label("The same person as").select_option("Ann")
    doc.confirm("Save")
    expect(tab.locator(".doc-speaker")).to_have_text(["Ann"])

    # After a drag over several lines, a click puts the caret in one again.
    lines.last.click(position={"x": 1, "y": 10})
    page.keyboard.type("So ")
    expect(lines.last).to_have_text("So Ann agrees.")
    with page.expect_download() as download:
        doc.choose("Export", "Word document (DOCX)")
    assert download.value.suggested_filename == "Plans.docx"
    page.close()
    library.delete(talk)


def test_a_stale_window_overwrites_nothing(open_page, studio):
    library = studio.library.transcripts
    said = Segment(" Ask the cook.", 0, 2, speaker="Ann"), Segment(" See the sea.", 3, 4)
    talk = library.add("Stale", Transcript(said), {})
    doc = Document(page := open_page(tab="Transcribe"), "transcribe")
    tab, lines, press = doc.tab, doc.lines, doc.press

    def refused(action, text, message="changed in another window"):
        editing.reword(studio, talk, {0: text})
        before = library.load(talk)
        action()
        expect(lines.first).to_have_text(text)
        expect(tab).to_contain_text(message)
        assert library.load(talk) == before

    press("Stale")
    press("Find and replace")
    tab.get_by_label("Search this transcript").fill("the")
    tab.get_by_label("Replace with").fill("thy")
    refused(lambda: press("Replace all"), "Ask the chef.")
    refused(lambda: press("Undo"), "Ask the baker.")
    press("Undo")
    expect(lines.first).to_have_text("Ask the chef.")
    refused(lambda: press("Redo"), "Ask the maid.")
    refused(lambda: lines.first.press("Shift+Enter"), "Ask the boy.")
    lines.last.focus()
    refused(lambda: press("Join"), "Ask the girl.")
    page.keyboard.press("Escape")
    refused(lambda: doc.choose("Ann", "No speaker"), "Ask the man.")
    refused(lambda: lines.first.fill("Mine."), "Ask the host.", "correction of it was: “Mine.”")

    lines.first.fill("")
    lines.first.press_sequentially("Now  it saves.")
    wait_until(lambda: page.title() and library.line(talk, 0).text == " Now it saves.")

    library.rename(talk, "Fresh")
    doc.choose("More for this transcript", "Rename")
    page.get_by_label("Transcript name").fill("Mine")
    page.keyboard.press("Enter")
    expect(doc.dialog).to_contain_text("The name was changed in another window")
    assert library.get(talk).title == "Fresh"
    doc.ignore_refusals()
    page.close()
    library.delete(talk)


def test_a_video_gets_speakers_a_clone_s_draft_and_a_voice_over(
    open_page, studio, speaker_model, recordings, tmp_path
):
    clips = [decode(recordings / f"{name}.wav", RATE) for name in ("reader-2", "caller-5")]
    film = video(tmp_path / "cards.webm", ("eng", scene(studio, clips[0], 1, clips[1], 1)))
    jane = studio.library.voices.add(Voice("Jane"), decode(recordings / "reader-1.wav"))
    page = open_page(tab="Transcribe")
    tab, dialog = page.locator("#tab-transcribe"), page.get_by_role("dialog")
    tab.get_by_label("Drop audio or video files").set_input_files(film)
    tab.get_by_role("button", name="Find the speakers").click()
    dialog.get_by_role("button", name="Find").click()
    tab.get_by_role("button", name="Sounds like Jane").click()
    expect(tab.locator(".doc-speaker").first).to_have_text("Jane")
    studio.library.voices.delete(jane)

    tab.locator(".doc-person", has_text="Speaker 2").click()
    dialog.get_by_role("button", name="Clone this voice").click()
    expect(page.locator("#voices-clone-name input")).to_have_value("Speaker 2")
    assert "hearts" in page.locator("#voices-transcript textarea").input_value().lower()
    expect(page.locator("#voices-consent input")).not_to_be_checked()

    page.go_back()
    tab.get_by_role("button", name="Voice-over").click()
    dialog.get_by_role("button", name="Make the project").click()
    script = page.locator("#tab-script")
    script.get_by_role("button", name="Make the audio").click()
    project = wait_until(lambda: [p for p in studio.library.projects.all() if p.title == "cards"])[
        0
    ]
    assert len({project.voices[name]["voice"] for name in ("Jane", "Speaker 2")}) == 2
    expect(script.locator(".doc-picture video")).to_be_visible()
    expect(script.locator(".doc-about")).to_contain_text("all made", timeout=300_000)
    Document(page, "script").choose("Export", "Video…")
    dialog.get_by_label("Add subtitles as a track").check()
    with page.expect_download() as download:
        dialog.get_by_role("button", name="Export the video").click()
    assert download.value.suggested_filename == "cards-voice-over.webm"
    with av.open(str(download.value.path())) as made:
        assert [stream.type for stream in made.streams] == ["video", "audio", "subtitle"]
    page.close()
    studio.library.projects.delete(project.id)
    studio.library.transcripts.delete(studio.library.transcripts.search("cards.webm")[0].id)
