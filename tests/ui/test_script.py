from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect

from studio.documents import read_text
from studio.server import Server
from studio.tasks.projects import create_project, editing
from studio.tasks.speak.options import SpeechOptions
from studio.text.transcript import Segment, Transcript
from tests.document_files import book
from tests.support import wait_until
from tests.ui.documents import Document
from tests.ui.helpers import drop, ignore_errors

CUES = "00:00:01,000 --> 00:00:03,000\nHello.\n\n00:00:40,000 --> 00:00:44,000\nGoodbye.\n"
MAKING_MS = 300_000
MORE = "More for this project"
SCRIPTED = SpeechOptions(model="scripted", proof=False)
# Notes each word that is lit.
_WATCH_WORDS = """() => {
  const { add } = Highlight.prototype;
  window.lit = [];
  Highlight.prototype.add = function (range) {
    if (this === CSS.highlights.get("doc-word")) lit.push(String(range));
    return add.call(this, range);
  };
}"""


@pytest.fixture
def scripted(open_page, scripted_studio):
    """A studio with the scripted engine, and a function that opens its projects' tab."""
    server = Server(studio := scripted_studio())
    # The pages close before the server stops, or their polling would log errors.
    with server.running(), ExitStack() as pages:

        def opened():
            page = pages.enter_context(closing(open_page(url=server.url, tab="Projects")))
            return Document(page, "script")

        yield studio, opened


def test_a_dialogue_is_made_played_corrected_and_exported(open_page, studio):
    doc = Document(page := open_page(tab="Projects"), "script")
    tab, about, projects = doc.tab, doc.tab.locator(".doc-about"), studio.library.projects
    doc.press("Create project")
    expect(tab.get_by_text("Paste or type a script first")).to_be_visible()
    page.errors.clear()
    doc.press("Use the example")
    doc.press("Create project")
    expect(tab.get_by_role("button", name="Voice of Tom: ")).to_contain_text(", male")
    expect(tab.get_by_role("button", name="Voice of Ada: ")).to_contain_text(", female")
    doc.choose(MORE, "Check each sentence automatically")
    wait_until(lambda: page.title() and not projects.all()[0].proof)
    doc.press("Make the audio")
    expect(about).to_contain_text("4 sentences · all made", timeout=MAKING_MS)
    expect(tab.locator(".doc-head .primary:visible")).to_have_text("Export")
    project = projects.all()[0]
    before = [row.take for row in projects.rows(project)]

    page.evaluate(_WATCH_WORDS)
    tab.get_by_label("Playback speed").select_option("2")
    doc.lines.first.click()
    doc.press("Play the chapter")
    page.wait_for_function("lit.includes('Only') || lit.includes('me.')")
    assert tab.locator(".doc-player video").evaluate("(media) => media.playbackRate") == 2
    doc.lines.nth(1).focus()
    expect(tab).to_contain_text("Said as: The shop had been shut since nineteen eighty")

    doc.choose("Export", "Audio…")
    with page.expect_download() as download:
        doc.confirm("Export audio")
    assert download.value.suggested_filename.endswith(".mp3")
    doc.confirm("Close")

    doc.lines.nth(1).fill("Shut.")
    # Safari's Enter, when it only confirms Chinese or Japanese input.
    doc.lines.nth(1).dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    expect(doc.lines.nth(1)).to_be_focused()
    page.reload()
    expect(about).to_contain_text("1 to make")
    expect(doc.lines.nth(1)).to_have_text("Shut.")
    doc.lines.nth(1).focus()
    doc.press("Make")
    expect(about).to_contain_text("all made", timeout=MAKING_MS)
    kept = [row.take == take for row, take in zip(projects.rows(project), before, strict=True)]
    assert kept == [True, False, True, True]
    doc.choose("Export", "Audio…")
    expect(page.get_by_text("has changed since the last export")).to_be_visible()
    doc.confirm("Close")
    doc.press("Undo")
    expect(doc.lines.nth(1)).to_have_text("The shop had been shut since 1987.")
    assert [row.take for row in projects.rows(project)] == before


def test_a_text_with_no_voice_here_gets_a_download_button_before_any_work(open_page, studio):
    doc = Document(page := open_page(tab="Projects"), "script")
    german = "Am Morgen ging Frau Müller zum Hafen. Sie hatte das Schiff noch nicht gesehen."
    drop(page, "hafen.txt", german.encode())
    expect(doc.tab.locator(".doc-messages")).to_contain_text("The text is in German")
    expect(doc.tab.locator(".doc-head .primary:visible")).to_have_text("Download the voice")
    page.reload()
    page.route("**/studio/download", lambda route: route.fulfill(body="null"))
    with page.expect_request("**/studio/download") as asked:
        doc.press("Download the voice")
    assert studio.models.card(asked.value.post_data_json["model"]).supports("de")
    doc.choose(MORE, "Delete project")
    assert page.errors == []
    doc.confirm("Delete")
    expect(doc.button("Create project")).to_be_visible()
    expect(doc.tab.locator(".error:visible")).to_have_count(0)
    # Requests about the project may still have been on their way when it was deleted.
    page.close()
    ignore_errors(page, "status of 404")


def test_edits_are_merged_refused_or_undone_and_never_lost(scripted, tmp_path):
    studio, opened = scripted
    project = create_project(studio, read_text("One.\n\nTwo.\n\nThree."), SCRIPTED).id
    doc = opened()
    page, tab, lines, whole = doc.page, doc.tab, doc.lines, doc.tab.get_by_label("Whole text")

    def elsewhere(old, new):
        text = editing.whole_text(studio, project)
        editing.edit_whole_text(studio, project, text.replace(old, new))

    doc.press("One")
    doc.choose(MORE, "Edit the whole text")
    whole.fill("First.\n\nTwo.\n\nThree.")
    elsewhere("Three", "Third")
    page.reload()
    doc.press("Save the text")
    expect(lines).to_have_text(["First.", "Two.", "Third."])

    doc.choose(MORE, "Edit the whole text")
    whole.fill("First.\n\nMine.\n\nThird.")
    elsewhere("Two", "Theirs")
    doc.press("Save the text")
    expect(tab).to_contain_text("yours is not saved yet")
    assert "Theirs" in editing.whole_text(studio, project)
    (file := tmp_path / "new.txt").write_text("Something else.")
    tab.get_by_label("Or replace it with a file").set_input_files(file)
    doc.confirm("Replace")
    expect(lines).to_have_text(["Something else."])
    page.reload()
    doc.press("Undo")
    expect(lines).to_have_text(["First.", "Theirs.", "Third."])

    # Every line has a new id, but this one's words are the same, so the edit goes through.
    lines.first.fill("Begun. And more.")
    elsewhere("Third", "Last")
    page.keyboard.press("Enter")
    expect(lines).to_have_text(["Begun.", "And more.", "Theirs.", "Last."])
    lines.last.fill("My own words.")
    elsewhere("Last", "End")
    page.keyboard.press("Enter")
    expect(tab).to_contain_text("“My own words.”")
    expect(lines.last).to_have_text("End.")

    page.context.set_offline(True)
    lines.last.fill("Typed while away.")
    page.keyboard.press("Enter")
    expect(tab).to_contain_text("saved when the studio is back")
    page.context.set_offline(False)
    wait_until(lambda: page.title() and "while away" in editing.whole_text(studio, project))

    lines.nth(2).focus()
    doc.press("Add chapter")
    page.get_by_label("Chapter title").fill("Part two")
    doc.confirm("Add chapter")
    expect(tab.locator(".script-chapters")).to_contain_text("Part two")
    lines.last.focus()
    doc.choose("Speaker", "Someone new…")
    doc.dialog.get_by_label("Name").fill("Ada")
    doc.confirm("Add")
    expect(tab.locator(".doc-speaker")).to_have_text("Ada")

    editing.configure(studio, project, "Fresh")
    doc.choose(MORE, "Rename")
    page.get_by_label("Project name").fill("Mine")
    doc.confirm("Rename")
    expect(doc.dialog).to_contain_text("The name was changed in another window")
    doc.ignore_refusals()


def test_replacing_removing_and_discarding_can_all_be_undone(scripted):
    studio, opened = scripted
    text = "# One\n\nMeg sat. Meg stood up.\n\nTom: Hello.\nAda: Good day.\n\n# Two\n\nThe end."
    project = create_project(studio, read_text(text), SCRIPTED).id
    editing.set_voice(studio, project, "Tom", SpeechOptions(model="scripted", speed=1.5))
    editing.set_voice(studio, project, "Ada", SCRIPTED)
    projects, before = studio.library.projects, editing.whole_text(studio, project)
    voices, doc = projects.get(project).voices, opened()
    page, tab, lines, whole = doc.page, doc.tab, doc.lines, doc.tab.get_by_label("Whole text")
    offered = tab.locator(".doc-messages").get_by_role("button", name="Undo")

    doc.press("One")
    doc.press("Find and replace")
    tab.get_by_label("Search this project").fill("Meg")
    tab.get_by_label("Replace with").fill("Meg Ann")
    doc.button("Replace all").dblclick()
    expect(tab).to_contain_text("Replaced in 2 sentences.")
    expect(lines).to_contain_text(["Meg Ann sat.", "Meg Ann stood up."])
    doc.press("Undo")
    expect(lines.nth(1)).to_have_text("Meg sat.")

    doc.drag(1, 3)
    page.keyboard.press("Delete")
    expect(tab).to_contain_text("Removed.")
    assert "Meg" not in (after := editing.whole_text(studio, project)) and "Tom: " in after
    page.keyboard.press("Control+z")
    expect(lines.nth(3)).to_have_text("Hello.")

    doc.choose("Options for Tom", "Remove")
    expect(tab.locator(".doc-speaker")).to_have_text(["Ada"])
    offered.click()
    expect(tab.locator(".doc-speaker")).to_have_text(["Tom", "Ada"])
    assert editing.whole_text(studio, project) == before and projects.get(project).voices == voices

    doc.choose(MORE, "Edit the whole text")
    whole.fill("A draft.")
    doc.press("Cancel")
    offered.click()
    expect(whole).to_have_value("A draft.")
    doc.press("Cancel")

    doc.choose(MORE, "Pronunciation")
    doc.dialog.get_by_label("Written").fill("Meg")
    doc.dialog.get_by_label("Say it as").fill("Mig")
    doc.dialog.get_by_label("Only in this project").check()
    doc.confirm("Save entry")
    doc.confirm("Remove Meg")
    doc.confirm("Undo")
    expect(doc.dialog.get_by_role("listitem")).to_contain_text("only in this project")
    assert not studio.library.dictionary.own() and studio.library.dictionary.own(project)
    doc.confirm("Close")

    doc.press("Two")
    doc.choose("More for this chapter", "Make this chapter")
    expect(tab.locator(".doc-about")).to_contain_text("5 to make")
    assert [row.chapter for row in projects.rows(projects.get(project)) if row.take] == [1, 1]


def test_a_voice_over_has_its_original_lines_late_cues_and_times(scripted):
    studio, opened = scripted
    crowded = CUES.replace("Hello.", "Hello to one and all, " * 6 + "hello.")
    project = create_project(studio, read_text(crowded.replace(":40,000", ":01,100")), SCRIPTED)
    said = Transcript((Segment(" Hola.", 0.5, 1.05), Segment(" Adiós.", 40, 44)), "es")
    talk = studio.library.transcripts.add("Charla", said, {})
    studio.library.transcripts.note_voice_over(talk, project.id)
    doc = opened()
    page, tab = doc.page, doc.tab
    doc.press(project.title)
    expect(tab.locator(".doc-beside")).to_have_text(["Hola.", "Adiós."])
    doc.press("Make the audio")
    expect(tab.locator(".doc-tag")).to_contain_text("s late")
    doc.press("Needs review 1")
    tab.get_by_label("Start", exact=True).fill("0:40.5")
    page.keyboard.press("Enter")
    expect(tab.locator(".doc-time").last).to_have_text("0:40")
    expect(tab.locator(".doc-tag")).to_have_count(0)

    page.evaluate("location.hash = 'transcribe'")
    doc = Document(page, "transcribe")
    doc.press("Charla")
    doc.choose("More for this transcript", "Delete")
    expect(doc.dialog).to_contain_text(f"will lose their original lines: “{project.title}”")


def test_a_book_is_imported_with_its_notes_and_exported_for_shops(scripted, tmp_path):
    studio, opened = scripted
    note = '<aside epub:type="footnote"><p>From the ledger of the harbour.</p></aside>'
    about = '<dc:creator>Mara Linde</dc:creator><meta name="cover" content="art"/>'
    file = book(tmp_path / "a.epub", f"<p>The ferry left at dawn.</p>{note}", about=about)
    doc = opened()
    page, tab, status = doc.page, doc.tab, doc.tab.locator(".doc-about")

    tab.get_by_label("Or import a file").set_input_files(file)
    expect(tab.get_by_text("Left out of a.epub: 1 note. To hear more, tick")).to_be_visible()
    doc.press("All projects")
    tab.get_by_text("Import options").click()
    page.locator("#script-import").get_by_label("Notes, after each chapter").check()
    tab.get_by_label("Or import a file").set_input_files(file)
    expect(status).to_contain_text("2 sentences")
    project = studio.library.projects.all()[0].id
    editing.set_voice(studio, project, "", SpeechOptions(model="scripted"))
    editing.configure(studio, project, proof=False)
    doc.press("Make the audio")
    expect(status).to_contain_text("all made")

    doc.choose(MORE, "Pronunciation")
    doc.dialog.get_by_label("Written").fill("FERRY")
    doc.dialog.get_by_label("Say it as").fill("fairy")
    expect(doc.dialog).to_contain_text("Changes")
    doc.dialog.get_by_label("Match case").check()
    expect(doc.dialog).to_contain_text("Changes 0 sentences here.")
    doc.dialog.get_by_label("Written").fill("ferry")
    expect(doc.dialog).to_contain_text("Changes 1 sentence here.")
    doc.confirm("Close")

    doc.choose("Export", "Audio…")
    expect(page.get_by_label("Author")).to_have_value("Mara Linde")
    expect(page.get_by_alt_text("The cover")).to_have_js_property("naturalWidth", 40)
    page.get_by_role("textbox", name="Narrator", exact=True).fill("Jo Berg")
    wait_until(lambda: page.title() and studio.library.projects.all()[0].narrator == "Jo Berg")
    doc.dialog.get_by_label("Format").select_option("zip")
    with page.expect_download() as download:
        doc.confirm("Export audio")
    assert download.value.suggested_filename == "Tides.zip"
    checks = page.get_by_role("table", name="Checks for audiobook shops")
    expect(checks).to_contain_text("01 Tides.mp3")
