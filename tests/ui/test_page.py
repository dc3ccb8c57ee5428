"""What the tabs share: loading the scripts, and the notice widget."""

from playwright.sync_api import expect

from studio.server import Server


def test_the_page_opens_on_another_port_in_the_same_browser_tab(open_page, fresh_studio):
    page = open_page()
    expect(page.get_by_role("button", name="Show what will be said")).to_be_visible()
    other = Server(fresh_studio())
    with other.running():
        page.goto(other.url)
        expect(page.get_by_role("button", name="Show what will be said")).to_be_visible()
        page.goto("about:blank")
    page.errors[:] = [error for error in page.errors if other.url not in error]


def test_a_notice_about_a_missing_model_has_a_download_button(open_page, studio, monkeypatch):
    pulled = []
    job = studio.jobs.start("Downloading", lambda _: None)
    monkeypatch.setattr(studio.models, "pull", lambda card: pulled.append(card.id))
    monkeypatch.setattr(studio.models, "pulling", lambda _: job)
    tab = open_page(tab="Speak").locator("#tab-speak")
    tab.get_by_label("Text").first.fill("Вчера вечером мы долго гуляли по старому городу.")
    tab.get_by_role("button", name="Speak", exact=True).click()
    problem = tab.get_by_role("alert").filter(has_text="cannot read Cyrillic")
    problem.get_by_role("button", name="Download").click()
    expect(problem).to_contain_text("It is downloaded now")
    expect(problem).not_to_contain_text("models pull")
    assert len(pulled) == 1 and pulled[0].startswith("piper-ru_RU")
    tab.page.errors[:] = [error for error in tab.page.errors if "400" not in error]
