import threading

import pytest
from playwright.sync_api import expect

from studio.models import installed
from studio.ui.system import views
from tests.ui.helpers import button, choose


def test_a_row_stays_while_it_downloads_and_one_worker_unloads_alone(
    open_page, studio, monkeypatch
):
    def endless(weights, card, context):
        while not threading.Event().wait(0.05):
            context.report(0.5, "Half of it")

    monkeypatch.setattr(installed, "download", endless)
    card = studio.models.card("whisper-base")
    studio.models._workers.start(card)
    live = studio.models._workers.start(card, "live")
    page = open_page(tab="System")
    tab = page.locator("#tab-system")
    expect(tab.locator(".system-outlook")).to_contain_text("This computer can speak")

    tab.get_by_text("More models", exact=True).click()
    info = next(
        one
        for one in map(studio.models.info, studio.models.all())
        if one.state == "available" and not studio.models.card(one.id).served
    )
    row = tab.locator(f'li[data-id="{info.id}"]')
    (start := row.get_by_role("button", name="Download")).scroll_into_view_if_needed()
    top = row.bounding_box()["y"]
    start.click()
    expect(row).to_contain_text("Half of it")
    assert row.bounding_box()["y"] == pytest.approx(top, abs=1)
    row.get_by_role("button", name="Cancel").click()
    expect(start).to_be_visible()

    tab.get_by_text("Running now").click()
    tab.get_by_role("button", name=f"Unload {card.name}", exact=True).click()
    expect(tab.get_by_role("button", name=f"Unload {card.name}", exact=True)).to_be_hidden()
    assert [worker.pid for worker in studio.models.workers(card.id)] == [live.pid]
    studio.models._workers.unload(card.id)


def test_removing_warns_of_work_in_progress_and_reaches_a_partial_download(
    open_page, studio, monkeypatch
):
    real, busy = views.state, threading.Event()

    def state(*given):
        worker = {"id": 1, "model": "kokoro", "name": "Kokoro", "priority": "", "memory": "1 MB"}
        return real(*given) | {"workers": [worker | {"state": "busy" if busy.is_set() else "idle"}]}

    monkeypatch.setattr(views, "state", state)
    partial = next(c for c in studio.models.all() if not c.served and not studio.models.is_ready(c))
    monkeypatch.setattr(studio.models.weights, "interrupted", lambda card: card.id == partial.id)
    page = open_page(tab="System")
    tab = page.locator("#tab-system")
    expect(running := tab.locator("[aria-label='Running now']")).to_contain_text("idle")
    busy.set()
    choose(tab.locator(".system-models li[data-id=kokoro]"), "More for", "Remove")
    expect(page.get_by_role("dialog")).to_contain_text("that work will stop")
    page.keyboard.press("Escape")
    busy.clear()
    expect(running).to_contain_text("idle")

    page.evaluate("document.querySelectorAll('details').forEach((one) => (one.open = true))")
    choose(tab.locator(f"li[data-id='{partial.id}']"), "More for", "Remove the partial download")
    expect(page.get_by_role("dialog")).not_to_contain_text("that work will stop")


def test_a_removed_model_is_not_left_chosen_to_be_downloaded_again(open_page, studio, monkeypatch):
    models, here = studio.models, {"whisper-base"}
    is_usable = models.is_usable
    # A model that is loading cannot be removed, and Live captions would load it.
    monkeypatch.setattr(models, "start", lambda *_: None)
    monkeypatch.setattr(models, "remove", lambda *_: here.clear())
    monkeypatch.setattr(
        models,
        "is_usable",
        lambda card: card.id in here if card.id == "whisper-base" else is_usable(card),
    )
    page = open_page(tab="Live captions")
    live, system = (page.get_by_role("tab", name=name) for name in ("Live captions", "System"))
    page.locator("#tab-live").get_by_text("More options").click()
    model = page.locator("#tab-live").get_by_label("Model", exact=True)
    model.select_option("whisper-base")
    system.click()
    choose(page.locator(".system-models li[data-id=whisper-base]"), "More for", "Remove")
    button(page.get_by_role("dialog"), "Remove").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    live.click()
    expect(model).to_have_value("auto")

    # It can still be chosen on purpose.
    model.select_option("whisper-base")
    system.click()
    with page.expect_response("**/live/outlook"):
        live.click()
    expect(model).to_have_value("whisper-base")


def test_a_setting_is_saved_and_a_verdict_is_tried_again(open_page, studio, monkeypatch):
    monkeypatch.setattr(studio.settings, "idle_s", studio.settings.idle_s)
    monkeypatch.setattr(installed, "download", lambda *_: None)
    verdicts, card = studio.models._verdicts, studio.models.card("kokoro")
    monkeypatch.setattr(verdicts, "_folder", studio.scratch.folder)
    (studio.scratch.folder / card.id).mkdir(exist_ok=True)
    verdicts.remember(card, "gpu", "It runs on the CPU.")
    page = open_page(tab="System")
    minutes = page.get_by_label("Minutes before")
    expect(minutes).to_have_value("15")
    minutes.fill("20")
    page.reload()
    expect(minutes).to_have_value("20")
    expect(page.get_by_text("Not saved yet")).to_be_visible()
    page.get_by_role("button", name="Save settings").click()
    expect(page.locator("#tab-system").get_by_text("Saved.")).to_be_visible()
    assert studio.settings.idle_s == 1200
    expect(page.get_by_text("Not saved yet")).to_be_hidden()

    notice = page.get_by_text("It runs on the CPU.", exact=True)
    expect(notice).to_be_visible()
    page.get_by_role("button", name=f"Try again: {card.name}").click()
    expect(notice).to_be_hidden()


def test_the_api_tab_has_examples_to_copy_and_lists_each_field_once(open_page, server):
    page = open_page(tab="API", permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy the curl example").click()
    expect(page.locator("#tab-api").get_by_text("Copied.")).to_be_visible()
    assert f"curl {server}/v1/audio/speech" in page.evaluate("navigator.clipboard.readText()")
    expect(page.locator("#tab-api pre").first).to_contain_text("from studio.sdk import")
    route = page.locator(".api-routes details", has_text="/v1/audio/transcriptions")
    expect(route.locator("dt", has_text="timestamp_granularities")).to_have_count(1)
