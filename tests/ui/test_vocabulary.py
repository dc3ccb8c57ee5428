"""The vocabulary, fillers and the offer of Parakeet, on Live captions and Transcribe."""

from playwright.sync_api import expect

from studio.text.transcript import Transcript
from studio.text.transcript.fillers import FillerFilter
from studio.text.transcript.segments import join_words, spread
from tests.ui.documents import Document


def test_a_correction_joins_the_vocabulary_and_keeps_its_fillers(open_page, studio):
    library = studio.library
    said = FillerFilter().line(join_words(spread(" Um, ask the, uh, shove on.", 0, 6)), "en")
    talk = library.transcripts.add("Hesitant", Transcript((said,), "en", 6), {})
    page = open_page(tab="Transcribe")
    doc = Document(page, "transcribe")
    tab, line = doc.tab, doc.lines
    tab.get_by_role("button", name="Hesitant").click()
    expect(line).to_have_text("Ask the shove on.")
    line.fill("Ask the Siobhan.")
    tab.get_by_role("button", name="Add “Siobhan” to the vocabulary").click()
    doc.choose("More for this transcript", "Show fillers")
    expect(line).to_have_text("Um, ask the, uh, Siobhan.")
    tab.get_by_role("button", name="Undo").click()
    expect(line).to_have_text("Ask the Siobhan.")

    page.get_by_role("tab", name="Live captions", exact=True).click()
    tab = page.locator("#tab-live")
    tab.locator(".vocabulary summary").click()
    tab.get_by_label("New terms").fill("<b>Zoë</b>, kubectl")
    page.keyboard.press("Enter")
    expect(tab.locator(".vocabulary bdi")).to_have_text(["<b>Zoë</b>", "kubectl", "Siobhan"])
    tab.get_by_label("Remove kubectl").dblclick()
    expect(tab.locator(".vocabulary bdi")).to_have_text(["<b>Zoë</b>", "Siobhan"])
    page.close()
    library.vocabulary.remove(["<b>Zoë</b>", "Siobhan"])
    library.transcripts.delete(talk)


def test_parakeet_is_offered_with_its_credit_only_for_its_languages(open_page):
    tab = open_page(tab="Live captions").locator("#tab-live")
    offer = tab.get_by_role("button", name="Download Parakeet TDT 0.6B v3 (2.5 GB)")
    expect(offer).to_be_visible()
    expect(tab.locator(".listening-model")).to_contain_text("NVIDIA")
    tab.get_by_label("Language spoken").select_option("zh")
    expect(offer).to_have_count(0)
