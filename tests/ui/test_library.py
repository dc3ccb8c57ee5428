from playwright.sync_api import expect

from studio.text.transcript import Segment, Transcript


def test_search_pages_renaming_and_opening(open_page, studio, request):
    transcripts = studio.library.transcripts
    said = Transcript((Segment(" Quagga sighted.", 0, 1),), "en", 1)
    ids = [transcripts.add(f"Zebra {number:02}", said, {}) for number in range(45)]
    request.addfinalizer(lambda: [transcripts.delete(one) for one in ids])
    page = open_page(tab="Library")
    tab = page.locator("#tab-library")
    query, rows = tab.get_by_label("Search the Library"), tab.get_by_role("listitem")
    query.fill("qz")
    expect(tab.get_by_text("Nothing matches")).to_be_visible()
    query.press("Backspace")
    query.press("Backspace")
    expect(rows).to_have_count(20)

    query.fill("quagga zebra")
    page.reload()
    for number in (2, 3):
        tab.get_by_role("button", name="Older").click()
        expect(tab.get_by_text(f"Page {number}")).to_be_visible()
    expect(rows).to_have_count(5)
    expect(tab.get_by_role("button", name="Older")).to_be_disabled()
    expect(rows.last).to_contain_text("Transcript · English · 0:01")

    renamed = rows.last.get_attribute("data-id")
    rows.last.get_by_role("button", name="Rename").click()
    page.get_by_role("dialog").get_by_label("Title").fill("<b>Zebra</b>")
    page.keyboard.press("Enter")
    expect(rows.last).to_contain_text("<b>Zebra</b>")
    assert transcripts.get(renamed).title == "<b>Zebra</b>"
    rows.last.get_by_role("button", name="Download").click()
    with page.expect_download() as download:
        page.get_by_role("dialog").get_by_role("link", name="TXT").click()
    assert download.value.path().read_text("utf-8") == "Quagga sighted.\n"
    rows.last.get_by_role("button", name="Open").click()
    expect(page.locator("#tab-transcribe").get_by_text("Quagga sighted.").first).to_be_visible()
