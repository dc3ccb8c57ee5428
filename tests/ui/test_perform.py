import re

from playwright.sync_api import expect

from studio.audio.decode import decode
from studio.documents import read_text
from studio.tasks.projects import create_project, render
from tests.ui.documents import Document

LINE = "He was not an ill-disposed young man."
MAKING_MS = 300_000


def test_a_line_is_performed_on_speak_and_in_a_project(open_page, studio, recordings):
    clip, library = recordings / "reader-2.wav", studio.library
    project = create_project(studio, read_text(LINE))
    page = open_page(microphone=clip)

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    press("Perform a line")
    page.locator("#tab-speak").get_by_label("Or drop a clip here").set_input_files(clip)
    words = page.get_by_label("Words of the clip")
    expect(words).to_be_visible(timeout=MAKING_MS)
    assert "young man" in words.input_value()
    words.fill(LINE)
    expect(page.get_by_label("Play your clip")).to_be_enabled()
    # As after a restart, only the browser still has the clip.
    page.reload()
    for upload in studio.scratch.folder.glob("*.upload"):
        upload.unlink()
    press("Perform")
    expect(page.get_by_label("Work done").first).to_be_visible()
    page.reload()
    expect(words).to_have_value(LINE)
    card = page.get_by_role("region", name="Take")
    expect(card).to_contain_text("performed", timeout=MAKING_MS)
    take = library.takes.search(limit=1)[0]
    assert take.text == LINE and abs(take.seconds - decode(clip).seconds) < 0.001

    page.get_by_role("tab", name="Projects", exact=True).click()
    doc = Document(page, "script")
    doc.tab.locator(f'li[data-id="{project.id}"] button').click()
    doc.lines.first.click()
    doc.choose("More for this sentence", "Perform")
    press("Record with the microphone")
    page.get_by_role("button", name=re.compile(r"Stop recording \(0:(0[4-9]|[1-5])")).click()
    expect(page.get_by_role("dialog")).to_be_hidden(timeout=MAKING_MS)
    (row,) = library.projects.rows(library.projects.get(project.id))
    acted = library.projects.takes.get(row.take)
    assert acted.verdict.passed and acted.onset_s < 0.1 and 2 < acted.offset_s < 3.2
    render(studio, project.id).wait()
    assert library.projects.row(row.id).take == acted.id
