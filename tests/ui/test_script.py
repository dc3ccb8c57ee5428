from contextlib import ExitStack

from playwright.sync_api import expect

from studio.documents import read_text
from studio.server import Server
from studio.tasks.projects import create_project, editing
from studio.tasks.speak.options import SpeechOptions
from tests.document_files import book
from tests.support import wait_until

CUES = "00:00:01,000 --> 00:00:03,000\nHello.\n\n00:00:40,000 --> 00:00:44,000\nGoodbye.\n"
MAKING_MS = 300_000


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_dialogue_is_made_corrected_and_exported(open_page, studio):
    create_project(studio, read_text("Another project."))
    page, projects = open_page(tab="Projects"), studio.library.projects
    tab, status = page.locator("#tab-script"), page.locator(".script-status")
    press(page, "New project")
    press(page, "Create project")
    expect(tab.get_by_text("Paste or type a script first")).to_be_visible()
    page.errors.clear()
    press(page, "Use the example")
    press(page, "Create project")
    expect(tab.get_by_role("button", name="Voice of Tom: ")).to_contain_text(", male")
    expect(tab.get_by_role("button", name="Voice of Ada: ")).to_contain_text(", female")
    tab.get_by_label("Check each sentence automatically").uncheck()
    press(page, "Make the audio")
    expect(status).to_contain_text("4 sentences · all made", timeout=MAKING_MS)
    project = projects.all()[0]
    before = [row.take for row in projects.rows(project)]

    press(page, "Export")
    with page.expect_download() as download:
        press(page, "Export audio")
    assert download.value.suggested_filename.endswith(".mp3")
    press(page, "Close")

    press(page, "Edit sentence 1")
    box = tab.get_by_label("Sentence", exact=True)
    box.fill("")
    press(page, "Edit sentence 2")
    expect(box).to_have_value("The shop had been shut since 1987.")
    assert [row.take for row in projects.rows(project)] == before
    box.fill("Shut.")
    # Safari's Enter, when it only confirms Chinese or Japanese input.
    box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    page.reload()
    expect(box).to_have_value("Shut.")
    box.press("Enter")
    press(page, "Make sentence 2")
    expect(status).to_contain_text("all made", timeout=MAKING_MS)
    kept = [row.take == take for row, take in zip(projects.rows(project), before, strict=True)]
    assert kept == [True, False, True, True]
    press(page, "Export")
    expect(page.get_by_text("has changed since the last export")).to_be_visible()


def test_drafts_stay_with_their_projects_and_work_outlasts_a_lost_connection(open_page, studio):
    quick = SpeechOptions(proof=False)
    first, second = (create_project(studio, read_text(CUES), quick).id for _ in range(2))
    page = open_page(tab="Projects")
    tab = page.locator("#tab-script")
    chosen, text = tab.get_by_label("Project", exact=True), tab.get_by_label("Whole text")
    expect(chosen).to_have_value(second)
    labels = chosen.locator("option").all_text_contents()
    assert len(set(labels)) == len(labels)
    chosen.select_option(first)
    press(page, "Edit the whole text")
    expect(text).to_have_value(CUES)
    text.fill(edited := CUES.replace("Hello", "Hi"))
    chosen.select_option(second)
    expect(text).to_be_hidden()
    chosen.select_option(first)
    page.reload()
    expect(text).to_have_value(edited)
    press(page, "Save the text")
    expect(tab.get_by_role("button", name="Undo")).to_be_visible()
    assert [editing.whole_text(studio, one) for one in (first, second)] == [edited, CUES]

    press(page, "Make the audio")
    page.context.set_offline(True)
    tab.get_by_label("Title").fill("Typed while away")
    expect(page.locator("#studio-offline")).to_be_visible()
    page.context.set_offline(False)
    expect(tab.locator(".script-status")).to_contain_text("all made · 0:44", timeout=MAKING_MS)
    expect(chosen.locator("option:checked")).to_have_text("Typed while away")

    page.reload()
    page.route("**/script/edit_whole_text", lambda route: route.abort(), times=1)
    press(page, "Undo")
    expect(tab.get_by_role("alert").filter(has_text="not answering")).to_be_visible()
    press(page, "Edit sentence 1")
    tab.get_by_label("Sentence", exact=True).fill("Howdy.")
    press(page, "Undo")
    press(page, "Put it back")
    expect(tab.get_by_text("Hello.", exact=True)).to_be_visible()

    press(page, "Edit sentence 1")
    tab.get_by_label("Sentence", exact=True).fill("My own words.")
    editing.edit_whole_text(studio, first, "00:00:50,000 --> 00:00:52,000\nElsewhere.\n")
    for _ in range(2):
        page.reload()
        expect(tab.get_by_text("is not saved: “My own words.”")).to_be_visible()
    page.errors[:] = [error for error in page.errors if "Failed to load resource" not in error]


def test_a_book_is_imported_with_its_notes_and_exported_for_shops(
    open_page, scripted_studio, tmp_path, request
):
    server = Server(studio := scripted_studio())
    request.addfinalizer((stack := ExitStack()).close)
    stack.enter_context(server.running())
    note = '<aside epub:type="footnote"><p>From the ledger of the harbour.</p></aside>'
    about = '<dc:creator>Mara Linde</dc:creator><meta name="cover" content="art"/>'
    file = book(tmp_path / "a.epub", f"<p>The ferry left at dawn.</p>{note}", about=about)
    page = open_page(tab="Projects", url=server.url)
    tab, status = page.locator("#tab-script"), page.locator(".script-status")
    tab.get_by_label("Or import a file").set_input_files(file)
    expect(tab.get_by_text("Left out of a.epub: 1 note. To hear more, tick")).to_be_visible()
    press(page, "New project")
    page.locator("#script-import").get_by_label("Notes, after each chapter").check()
    tab.get_by_label("Or import a file").set_input_files(file)
    expect(status).to_contain_text("2 sentences")
    project = studio.library.projects.all()[0].id
    editing.set_voice(studio, project, "", SpeechOptions(model="scripted"))
    tab.get_by_label("Check each sentence automatically").uncheck()
    press(page, "Make the audio")
    expect(status).to_contain_text("all made")

    press(page, "Export")
    expect(page.get_by_label("Author")).to_have_value("Mara Linde")
    expect(page.get_by_alt_text("The cover")).to_have_js_property("naturalWidth", 40)
    page.get_by_role("textbox", name="Narrator", exact=True).fill("Jo Berg")
    wait_until(lambda: page.title() and studio.library.projects.all()[0].narrator == "Jo Berg")
    page.get_by_role("dialog").get_by_label("Format").select_option("zip")
    with page.expect_download() as download:
        press(page, "Export audio")
    assert download.value.suggested_filename == "Tides.zip"
    expect(page.get_by_role("table", name="Checks for audiobook shops")).to_contain_text(
        "01 Tides.mp3"
    )
