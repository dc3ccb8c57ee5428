import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from studio.documents import read_text
from studio.tasks.projects import create_project
from studio.text.transcript import Segment, Transcript
from studio.ui.page import Page
from studio.ui.tabs.library import answer_library
from studio.ui.takes import reusable_settings
from tests.ui.helpers import add_take, button, choose


def test_searching_naming_exporting_selecting_and_opening(open_page, studio):
    library = studio.library
    said = Transcript((Segment(" Quagga sighted.", 0, 1),), "en", 1)
    ids = [library.transcripts.add(f"Zebra {number:02}", said, {}) for number in range(33)]
    with library.store.write() as db:
        db.execute("UPDATE transcripts SET created = '2020-03-04T12:00:00Z' WHERE id = ?", ids[:1])
    take = add_take(studio, "A zebra crossed the road.")
    project = create_project(studio, read_text("It had stripes.", name="Zebra tales.txt"))
    page = open_page(tab="Library")
    tab, dialog = page.locator("#tab-library"), page.get_by_role("dialog")
    query, rows = tab.get_by_label("Search the Library"), tab.get_by_role("listitem")
    query.fill("qz")
    expect(tab.get_by_text("Nothing matches")).to_be_visible()
    query.fill("zebra")
    page.reload()
    expect(rows).to_have_count(30)
    button(tab, "Show more").click()
    expect(rows).to_have_count(35)
    expect(tab.get_by_role("list", name="Mar 4, 2020")).to_contain_text("Transcript · English")
    expect(rows.first).to_contain_text("Project · 0 of 1 sentences made")

    row = tab.locator(f"li[data-id='{take.id}']")
    choose(row, "More for", "Rename")
    dialog.get_by_label("Name", exact=True).fill("<b>Zebra</b>")
    page.keyboard.press("Enter")
    expect(button(row, "<b>Zebra</b>")).to_be_visible()
    with page.expect_download() as download:
        choose(rows.last, "Export", "TXT")
    assert download.value.path().read_text("utf-8") == "Quagga sighted.\n"
    button(rows.last, "Zebra 00").click()
    expect(page.locator("#tab-transcribe").get_by_text("Quagga sighted.").first).to_be_visible()

    # It opens at its newest again.
    page.get_by_role("tab", name="Library").click()
    expect(rows).to_have_count(30)
    rows.first.get_by_role("checkbox").click()
    rows.nth(3).get_by_role("checkbox").click(modifiers=["Shift"])
    button(tab, "Delete").click()
    expect(dialog).to_contain_text("Delete 1 project, 1 take and 2 transcripts?")
    button(dialog, "Delete").click()
    expect(row).to_have_count(0)
    assert not take.path.exists() and project.id not in [one.id for one in library.projects.all()]
    left = library.transcripts.search("zebra")
    assert len(left) == 31
    page.close()
    for stored in left:
        library.transcripts.delete(stored.id)


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("don't CAFE", True),
        ("“café” 'lodz'", True),
        ("performed heart", True),
        ("morning", True),
        ("tea", False),
        ("かき", False),
    ],
)
def test_a_search_ignores_accents_and_quotes_and_covers_what_a_row_shows(
    fresh_studio, query, found
):
    page = Page(studio := fresh_studio())
    take = add_take(studio, "Don’t close the café in Łódź. かぎ", performed=True)
    studio.library.takes.rename(take.id, " Morning\n notice ")
    answer_library(page)
    (app := FastAPI()).include_router(page.router)
    reply = TestClient(app).post("/studio/page/library/items", json={"limit": 5, "query": query})
    assert [row["title"] for row in reply.json()["rows"]] == (["Morning notice"] if found else [])


def test_a_take_with_no_record_of_its_choices_restores_no_language_or_model(fresh_studio):
    take = add_take(fresh_studio(), "Hola.", language="es", speed=1.5)
    assert reusable_settings(take) == {"voice": "af_heart", "speed": 1.5}
