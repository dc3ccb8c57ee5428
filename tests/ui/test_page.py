"""What the tabs share: the frame, dropped files, buttons, menus and notices."""

import threading

from playwright.sync_api import expect

from studio.context import Pace
from studio.server import Server
from tests.ui.helpers import button, drop, held_back, ignore_errors


def test_the_page_opens_on_another_port_in_the_same_browser_tab(open_page, fresh_studio):
    page = open_page()
    expect(button(page, "More for this text")).to_be_visible()
    other = Server(fresh_studio())
    with other.running():
        page.goto(f"{other.url}/#speak")
        expect(button(page, "More for this text")).to_be_visible()
        page.goto("about:blank")
    ignore_errors(page, other.url)


def test_a_notice_about_a_missing_model_has_a_download_button(open_page, studio, monkeypatch):
    pulled = []
    job = studio.jobs.start("Downloading", lambda _: None)
    monkeypatch.setattr(studio.models, "pull", lambda card: pulled.append(card.id))
    monkeypatch.setattr(studio.models, "pulling", lambda _: job)
    tab = open_page(tab="Speak").locator("#tab-speak")
    tab.locator("#speak-text textarea").fill("Вчера вечером мы долго гуляли по старому городу.")
    tab.get_by_role("button", name="Speak", exact=True).click()
    problem = tab.get_by_role("alert").filter(has_text="cannot read Cyrillic")
    expect(tab.locator(".error:visible")).to_be_visible()
    problem.get_by_role("button", name="Download").click()
    expect(problem).to_contain_text("It is downloaded now")
    expect(problem).not_to_contain_text("models pull")
    assert len(pulled) == 1 and pulled[0].startswith("piper-ru_RU")
    ignore_errors(tab.page, "400")


_WIDGETS = """async () => {
  const { button } = await import(`${location.origin}/studio/assets/js/kit/dom.js`);
  const { menu } = await import(`${location.origin}/studio/assets/js/kit/menu.js`);
  window.done = [];
  const slow = () => new Promise((resolve) => done.push("slow") && (window.finish = resolve));
  const item = (label) => ({ label, act: () => done.push(label) });
  const items = [item("One"), { ...item("Off"), disabled: true }, "-", item("Two")];
  document.querySelector("#speak-main").append(
    button("Slow", slow),
    button("Toggle", () => done.push("toggle")),
    menu("Choices", [...items, { label: "Missing", url: "/studio/takes/0.mp3" }]),
  );
}"""


def test_a_button_acts_once_and_a_menu_works_by_keyboard(page):
    expect(page.get_by_label("Voice: Heart")).to_be_visible()
    page.evaluate(_WIDGETS)
    for _ in range(2):
        button(page, "Slow").click(force=True)
    page.evaluate("finish()")
    button(page, "Slow").click()
    button(page, "Toggle").dblclick()
    assert page.evaluate("done.splice(0)") == ["slow", "slow", "toggle"]

    for keys in (["Enter", "ArrowDown", "Enter"], ["ArrowUp", "o", "Enter"], ["Enter", "Escape"]):
        expect(button(page, "Choices")).to_be_enabled()
        button(page, "Choices").focus()
        for key in keys:
            page.keyboard.press(key)
        expect(button(page, "Choices")).to_be_focused()
    assert page.evaluate("done") == ["Two", "One"]
    button(page, "Choices").click()
    page.get_by_role("menuitem", name="Missing").click()
    expect(page.get_by_text("That take is no longer in the library.")).to_be_visible()

    # A player's complaint about the connection goes when the studio is back.
    page.context.set_offline(True)
    expect(page.locator("#studio-offline")).to_be_visible()
    page.locator(".speak-bar").get_by_label("Play a sample").click()
    expect(complaint := page.locator(".speak-bar .studio-note")).to_contain_text("not answering")
    page.context.set_offline(False)
    expect(complaint).to_be_hidden()
    ignore_errors(page, "404", "net::ERR_")


def test_a_first_visit_offers_the_jobs_and_a_dropped_file_finds_its_own(
    open_page, server, studio, monkeypatch
):
    page = open_page(viewport={"width": 390, "height": 800})
    page.evaluate("localStorage.clear(), sessionStorage.clear()")
    page.goto(server)
    expect(page.get_by_role("button", name="Dub a video")).to_be_visible()
    button(page, "More").click()
    page.get_by_role("tab", name="Library").click()
    expect(page.get_by_role("tab", name="System")).to_be_hidden()

    drop(page, "talk.MP3")
    for job in ("Transcribe", "Dub it", "Clone the voice", "Perform it"):
        expect(page.get_by_role("dialog").get_by_role("button", name=job)).to_be_visible()
    page.get_by_role("button", name="Ask about it").click()
    # On a tab that takes such a file, nothing is asked.
    drop(page, "more.wav")
    for name in ("talk.MP3", "more.wav"):
        expect(button(page.locator("#tab-converse"), f"Remove {name}")).to_be_visible()

    sent = []
    page.on("request", lambda request: request.url.endswith("/upload") and sent.append(request))
    monkeypatch.setattr(studio.settings, "max_upload_mb", 0)
    drop(page, "Ada.voice", b"PK")
    expect(page.locator("#voices-import")).to_contain_text("Ada.voice is over the limit")
    assert sent == []
    ignore_errors(page, "413")


def test_files_dropped_before_a_tab_has_loaded_reach_it(open_page):
    page = open_page(tab="Chat")
    expect(page.locator("#tab-converse textarea").first).to_be_visible()
    with held_back(page, "**/converse/tab.js"):
        page.reload(wait_until="commit")
        page.wait_for_selector("body[data-tab=converse]")
        for name in ("talk.mp3", "more.wav"):
            drop(page, name)
        page.get_by_role("tab", name="Library").click()
    attached = page.locator("#tab-converse").get_by_role(
        "button", name="Remove ", include_hidden=True
    )
    expect(attached).to_have_count(2)
    page.get_by_role("tab", name="Chat").click()
    expect(button(page, "Remove talk.mp3")).to_be_visible()
    expect(attached).to_have_count(2)


def test_long_work_shows_its_time_left_on_any_tab_and_the_app_can_be_installed(page, studio):
    over = threading.Event()
    job = studio.jobs.start("Making a book", lambda _: over.wait(300), "render book")
    job.context.pace = Pace(iter(range(0, 100, 10)).__next__)
    for fraction in (0.1, 0.15, 0.2):
        job.context.report(fraction)
    row = page.locator("#studio-activity li", has_text="Making a book")
    expect(row).to_contain_text("about 3 min left")
    expect(row.get_by_role("progressbar")).to_have_js_property("value", 0.2)
    button(row, "Making a book").click()
    expect(page.locator("#tab-script")).to_be_visible()
    over.set()
    expect(row).to_have_count(0)

    browser = page.context.new_cdp_session(page)
    assert '"standalone"' in browser.send("Page.getAppManifest")["data"]
    faults = browser.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {fault["errorId"] for fault in faults} <= {"in-incognito"}
