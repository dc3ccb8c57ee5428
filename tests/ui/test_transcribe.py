from playwright.sync_api import expect

from studio.tasks.listen import file_queue
from studio.text.transcript import Segment, Transcript
from tests.listening import TWO_LINES, scene, video, wav
from tests.support import wait_until
from tests.ui.documents import Document

# Notes the earliest time that was played, and where playing stopped.
_WATCH_TIMES = """(sound) => {
  const times = [];
  sound.ontimeupdate = sound.onplaying = () => times.push(sound.currentTime);
  sound.onpause = () => (window.heard = [Math.min(...times), sound.currentTime]);
}"""
# As in Firefox before 136.
_NO_PLAINTEXT_ONLY = """{
  const { set } = Object.getOwnPropertyDescriptor(HTMLElement.prototype, "contentEditable");
  Object.defineProperty(HTMLElement.prototype, "contentEditable", { set(value) {
    if (value === "plaintext-only") throw new SyntaxError(value);
    set.call(this, value);
  } });
}"""


def test_files_are_transcribed_heard_corrected_and_exported(open_page, studio, tmp_path):
    (notes := tmp_path / "notes.wav").write_text("Not audio at all.")
    sound = scene(studio, 1, TWO_LINES, 3)
    talk = video(tmp_path / "talk.webm", ("eng", sound), ("mul", sound))
    long = wav(tmp_path / "long.wav", scene(studio, *[TWO_LINES] * 600))
    page = open_page(tab="Transcribe")
    doc, library = Document(page, "transcribe"), studio.library.transcripts
    tab, lines, queue = doc.tab, doc.lines, doc.tab.get_by_role("list", name="Files")
    tab.get_by_text("Settings for new files").click()
    tab.get_by_label("Model", exact=True).select_option("whisper-base")
    tab.get_by_label("Drop audio or video files").set_input_files([notes, long, talk])
    expect(queue.get_by_role("listitem")).to_contain_text(["long.wav", "talk.webm", "Failed"])
    tab.get_by_role("button", name="Cancel long.wav").click()
    doc.confirm("Stop")
    expect(lines).to_have_count(2)

    page.reload()
    expect(tab.get_by_role("region", name="Transcript")).to_contain_text("has the audio tracks")
    doc.press("All transcripts")
    expect(queue).to_contain_text("notes.wav is not audio")
    tab.get_by_role("button", name="Dismiss notes.wav").click()
    wait_until(lambda: not file_queue.listed(studio))
    doc.press("talk.webm")
    stored = library.search("talk.webm")[0]
    second = library.load(stored.id).segments[1]
    tab.locator(".studio-player video").evaluate(_WATCH_TIMES)
    lines.nth(1).focus()
    doc.press("Play")
    start_s, end_s = page.wait_for_function("window.heard").json_value()
    assert second.start_s - 0.3 < start_s and second.end_s < end_s
    page.wait_for_function("document.querySelector('.doc-picture video').currentTime > 2")

    lines.nth(1).fill("We ran <b>home</b> along the river.")
    with page.expect_download() as download:
        doc.choose("Export", "Subtitles for the web (VTT)")
    assert download.value.suggested_filename == "talk.vtt"
    assert "We ran &lt;b&gt;home&lt;/b&gt; along" in download.value.path().read_text("utf-8")
    assert library.load(stored.id).segments[1].words[-1] == second.words[-1]

    doc.choose("More for this transcript", "Run again")
    page.get_by_role("dialog").get_by_label("Audio track").select_option("2")
    page.get_by_role("dialog").get_by_role("button", name="Run again").click()
    expect(tab.get_by_role("heading", name="talk (2).webm")).to_be_visible()
    assert library.search("talk (2).webm")[0].settings["track"] == 2


def test_an_old_ten_hour_transcript_is_found_searched_corrected_and_renamed(open_page, studio):
    library = studio.library.transcripts
    hours = Transcript(tuple(Segment(f" Item {n}.", 4 * n, 4 * n + 3) for n in range(9000)))
    hearing = library.add("The hearing", hours, {})
    later = [library.add(f"Memo {n}", Transcript(()), {}) for n in range(55)]
    page = open_page(tab="Transcribe")
    page.add_init_script(_NO_PLAINTEXT_ONLY)
    page.reload()
    doc = Document(page, "transcribe")
    tab, lines = doc.tab, doc.lines
    tab.get_by_role("button", name="Show more").click()
    tab.get_by_role("button", name="The hearing").click()
    expect(lines.first).to_have_text("Item 0.")
    tab.get_by_label("Search this transcript").fill("ITEM 8765.")
    expect(tab.get_by_label("Line at 9:44:20")).to_be_in_viewport()
    assert doc.lit("found") == ["Item 8765."] and lines.count() < 1000

    # Reloaded with the caret still in the line.
    tab.get_by_label("Line at 9:44:20").fill("Item eight.")
    page.reload()
    line = tab.get_by_label("Line at 9:44:20")
    expect(line).to_have_text("Item eight.")
    assert library.line(hearing, 8765).text == " Item eight."

    page.route("**/transcribe/correct", lambda route: route.abort())
    line.fill("Item nine.")
    # Safari's Enter that confirms Japanese input.
    line.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    expect(line).to_be_focused()
    expect(tab).to_contain_text("saved when the studio is back")
    page.unroute("**/transcribe/correct")
    expect(tab).to_contain_text("Correction saved.")
    assert library.line(hearing, 8765).text == " Item nine."

    line.fill("Long. " * 2000)
    expect(line).to_have_attribute("aria-invalid", "true")
    tab.get_by_label("Line at 9:44:24").fill("Item ten.")
    wait_until(lambda: library.line(hearing, 8766).text == " Item ten.")
    expect(tab).to_contain_text("The correction at 9:44:20 is not saved")
    busy = {"error": {"code": "queue_full", "message": "Busy."}}
    page.route("**/transcribe/correct", lambda route: route.fulfill(status=429, json=busy), times=1)
    line.fill("Short.")
    expect(tab).to_contain_text("Correction saved.")
    assert library.line(hearing, 8765).text == " Short."
    doc.ignore_refusals()

    doc.choose("More for this transcript", "Rename")
    page.get_by_label("Transcript name").fill("The inquest")
    page.keyboard.press("Enter")
    expect(tab.get_by_role("heading", name="The inquest")).to_be_visible()
    doc.choose("More for this transcript", "Delete")
    page.get_by_role("dialog", name="The inquest").get_by_role("button", name="Delete").click()
    expect(lines).to_have_count(0)
    assert not library.search("The inquest")
    page.close()
    for memo in later:
        library.delete(memo)
