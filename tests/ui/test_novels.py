import zipfile

from playwright.sync_api import expect

from studio.documents import read_text
from studio.server import Server
from studio.tasks.projects import create_project
from studio.tasks.speak.options import SpeechOptions
from tests.ui.documents import Document

NOVEL = """# The Quay

Ada, Niamh and Joan sat down.

“Tea?”

An hour passed.

“No,” said Niamh, “not yet.”

“Later,” said Ada.

“Soon,” said Joan.

# The Sea

“Go,” said Ada."""


def test_a_novel_is_cast_corrected_and_sent_to_the_shops(open_page, scripted_studio):
    studio = scripted_studio()
    project = create_project(studio, read_text(NOVEL), SpeechOptions(model="scripted", proof=False))

    def speakers():
        return [x.speaker for x in studio.library.projects.script(project).lines if x.speaker]

    with (server := Server(studio)).running():
        doc = Document(page := open_page(url=server.url, tab="Projects"), "script")
        doc.press("The Quay")
        doc.button("Find the dialogue").dblclick()
        expect(doc.tab).to_contain_text("The speaker is unsure in 1 place.")
        doc.press("Check them")
        expect(doc.tab.locator(".doc-line.selected")).to_have_text("“Tea?”")
        page.keyboard.press(doc.button("Give to Joan").get_attribute("aria-keyshortcuts"))
        expect(doc.tab).to_contain_text("No unsure speakers are left.")

        # One click changes both halves of a speech.
        doc.lines.get_by_text("“not yet.”").click()
        doc.press("Give to Ada")
        expect(doc.tab).to_contain_text("Given to Ada.")
        assert speakers() == ["Joan", "Ada", "Ada", "Ada", "Joan", "Ada"]
        doc.choose("Options for Joan", "Merge into…")
        doc.dialog.get_by_label("Merge into").select_option("Niamh")
        doc.confirm("Merge")
        expect(doc.button("Options for Joan")).to_have_count(0)
        assert speakers() == ["Niamh", "Ada", "Ada", "Ada", "Niamh", "Ada"]

        doc.choose("More for this project", "Names in this book")
        doc.confirm("Correct Niamh")
        doc.dialog.get_by_label("Only in this project").check()
        doc.dialog.get_by_label("Say it as").fill("Neev")
        doc.confirm("Save entry")
        expect(doc.dialog).to_have_count(1)
        expect(doc.dialog).to_contain_text("Niamh → Neev")
        assert not studio.library.dictionary.own()
        doc.confirm("Close")

        doc.press("The Sea")
        doc.choose("More for this chapter", "Make this chapter")
        doc.choose("More for this chapter", "Export this chapter…")
        doc.dialog.get_by_label("Format").select_option("zip")
        doc.dialog.get_by_label("Opening and closing credits").check()
        with page.expect_download() as download:
            doc.confirm("Export audio")
        with zipfile.ZipFile(download.value.path()) as archive:
            tracks = archive.namelist()[:-1]
        assert tracks == ["Opening-credits.mp3", "02 The-Sea.mp3", "Closing-credits.mp3"]
        page.close()
