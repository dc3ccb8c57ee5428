from playwright.sync_api import expect

from studio.tasks.listen.transcribe import transcribe
from tests.listening import MODEL
from tests.support import words

SCRIPT = "Ada: Is anyone there?\nTom: Only the doctor.\nAda: Then open the window.\nTom: Very well."


def test_a_dialogue_is_rendered_corrected_and_exported(open_page, studio):
    page = open_page(tab="Script")
    tab, projects = page.locator("#tab-script"), studio.library.projects

    def takes():
        (project,) = [one for one in projects.all() if one.title.startswith("Is anyone there")]
        return [row.take for row in projects.rows(project)]

    if projects.all():
        tab.get_by_role("button", name="New project").click()
    tab.get_by_label("Paste a script").fill(SCRIPT)
    tab.get_by_role("button", name="Create project").click()
    expect(tab.locator(".script-status")).to_contain_text("4 sentences")
    tab.get_by_role("button", name="Render").click()
    expect(tab.locator(".script-status")).to_contain_text("all made")
    before = takes()

    tab.get_by_role("button", name="Edit sentence 3").click()
    tab.locator(".script-lines textarea").fill("Then close the door.")
    tab.locator(".script-lines textarea").press("Enter")
    expect(tab.get_by_text("Then close the door.")).to_be_visible()
    tab.get_by_role("button", name="Make sentence 3").click()
    expect(tab.get_by_role("button", name="Redo sentence 3")).to_be_visible()
    expect(tab.locator(".script-status")).to_contain_text("all made")
    assert [a == b for a, b in zip(before, takes(), strict=True)] == [True, True, False, True]

    with page.expect_download() as download:
        tab.get_by_role("button", name="Export audio").click()
    heard = transcribe(studio, download.value.path(), model=MODEL).text
    assert words(heard) == words(
        "Is anyone there? Only the doctor. Then close the door. Very well."
    )
