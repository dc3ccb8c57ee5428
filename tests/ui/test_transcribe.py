from playwright.sync_api import expect

from tests.listening import TWO_LINES, scene, wav


def test_files_are_transcribed_heard_corrected_and_exported(open_page, studio, tmp_path):
    (notes := tmp_path / "notes.wav").write_text("Not audio at all.")
    talk = wav(tmp_path / "talk.wav", scene(studio, 1, TWO_LINES, 3))
    long = wav(tmp_path / "long.wav", scene(studio, *[TWO_LINES] * 300))
    page = open_page(tab="Transcribe")
    tab = page.locator("#tab-transcribe")
    tab.get_by_label("Model", exact=True).click()
    page.get_by_role("option", name="Whisper base").click()
    tab.locator("input[type=file]").set_input_files([notes, talk, long])

    rows = tab.locator("#transcribe-queue li")
    expect(rows.nth(0)).to_contain_text("notes.wav is not audio")
    expect(rows.nth(1)).to_contain_text("Done")
    rows.nth(2).get_by_role("button", name="Cancel").click()
    expect(rows.nth(2)).to_contain_text("Cancelled")

    lines = tab.locator(".transcript-lines").get_by_role("textbox")
    expect(lines).to_have_count(2)
    stored = studio.library.transcripts.search("talk.wav")[0]
    second = studio.library.transcripts.load(stored.id).segments[1]
    lines.nth(1).click()
    player = "document.querySelector('.transcript audio')"
    page.wait_for_function(f"{player}.played.length && {player}.paused")
    start_s, end_s = page.evaluate(f"[{player}.played.start(0), {player}.played.end(0)]")
    assert second.start_s - 0.3 < start_s < second.start_s
    assert second.end_s < end_s < stored.seconds - 1

    lines.nth(1).fill("We ran <b>home</b> along the river.")
    with page.expect_download() as download:
        tab.get_by_role("link", name="VTT").click()
    assert "We ran &lt;b&gt;home&lt;/b&gt; along" in download.value.path().read_text("utf-8")
    expect(lines.nth(1)).to_have_text("We ran <b>home</b> along the river.")
    assert studio.library.transcripts.load(stored.id).segments[1].words[-1] == second.words[-1]
