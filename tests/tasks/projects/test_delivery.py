"""What a document says of itself, on its way to the exported file."""

import csv
import io
import zipfile

import av
import numpy as np
import pytest
from PIL import Image

from studio.audio.decode import decode
from studio.context import Context
from studio.errors import BadInput
from studio.tasks.projects import create_project, editing, export, narrate_file
from studio.tasks.projects.exporting import Encoding
from studio.tasks.projects.narration import Book
from studio.tasks.speak.options import SpeechOptions
from tests.document_files import book, paragraph, picture, word_file

TONES = SpeechOptions(model="scripted", proof=False)
ABOUT = '<dc:creator>Mara Lindé</dc:creator><meta name="cover" content="art"/>'
PAGES = [f"<h1>{name}</h1>" + "<p>Out it went. In it came.</p>" * 4 for name in ("Ebb", "A/B?")]


@pytest.fixture
def file(tmp_path):
    return book(tmp_path / "a.epub", *PAGES, about=ABOUT)


def opened(path):
    """Its tags, its cover's size and its audio's rate and kbps."""
    with av.open(path) as container:
        audio = container.streams.audio[0]
        tags = {key.lower(): text for key, text in (container.metadata | audio.metadata).items()}
        covers = [bytes(p) for p in container.demux() if p.stream.type == "video" and p.size]
        size = Image.open(io.BytesIO(covers[0])).size if covers else None
        return tags, size, (audio.rate, (audio.bit_rate or 0) // 1000)


@pytest.mark.parametrize("format", ["m4b", "mp3", "flac", "opus"])
def test_an_export_carries_author_narrator_and_cover(desk, file, tmp_path, format):
    out = tmp_path / f"a.{format}"
    done = narrate_file(desk.studio, file, TONES, out, book=Book(narrator="Jo Berg"))
    tags, cover, _ = opened(out)
    assert (tags["album"], tags["artist"], tags["composer"]) == ("Tides", "Mara Lindé", "Jo Berg")
    assert cover == (40, 60) and decode(out).seconds == pytest.approx(done.seconds, abs=0.1)


def test_a_second_run_takes_new_credits_and_keeps_its_takes(desk, file, tmp_path):
    out, cover = tmp_path / "a.mp3", tmp_path / "cover.png"
    cover.write_bytes(picture((50, 50)))
    takes = desk.takes(narrate_file(desk.studio, file, TONES, out).project)
    assert "synthetic voice" in opened(out)[0]["composer"]
    done = narrate_file(desk.studio, file, TONES, out, book=Book(author="Jo", cover=cover))
    assert (opened(out)[0]["artist"], opened(out)[1], desk.takes(done.project)) == (
        "Jo",
        (50, 50),
        takes,
    )
    with pytest.raises(BadInput, match=r"a\.epub cannot be read as an image"):
        narrate_file(desk.studio, file, TONES, out, book=Book(cover=file))


def test_rate_and_bit_rate_are_honoured_or_refused(desk, tmp_path):
    project, out = desk.rendered("One. Two. Three."), tmp_path / "a.mp3"
    for asked, made in (((44100, 64), (44100, 64)), ((None, 192), (32000, 192))):
        export(desk.studio, project, out, encoding=Encoding(*asked))
        assert opened(out)[2] == made
    for name, asked in (("a.mp3", (24000, 192)), ("a.opus", (44100, None)), ("a.wav", (None, 64))):
        with pytest.raises(BadInput, match=name[2:]):
            export(desk.studio, project, tmp_path / name, encoding=Encoding(*asked))


def test_shops_get_a_file_for_each_chapter_that_keeps_their_rules(desk, file, tmp_path):
    done = narrate_file(desk.studio, file, TONES, tmp_path / "a.zip")
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        archive.extractall(tmp_path / "out")
    chapters = sorted((tmp_path / "out").glob("*.mp3"))
    for path, title in zip(chapters, ("Ebb", "A/B?"), strict=True):
        tags, _, encoding = opened(path)
        samples = decode(path).samples
        rms, room = (10 * np.log10(np.mean(x**2)) for x in (samples, samples[2000:22050]))
        loud = np.flatnonzero(np.abs(samples) > 0.01) / 44100
        assert (tags["title"], encoding) == (title, (44100, 192))
        assert -23 < rms < -18 and -80 < room < -60 and np.abs(samples).max() < 10 ** (-3 / 20)
        assert 1 < loud[0] < 5 and 1 < len(samples) / 44100 - loud[-1] < 5
        assert f"{rms:.1f} dB" == done.checks[chapters.index(path)][2]
    table = list(csv.reader((tmp_path / "out/checks.csv").read_text("utf-8-sig").splitlines()))
    assert [row[-1] for row in table] == ["Result", "passes", "passes"]
    assert (tmp_path / "out/cover.jpg").is_file()


def test_a_chapter_that_a_shop_would_refuse_is_named(desk, tmp_path):
    project = desk.rendered("Hello. [pause 60s] There.")
    export(desk.studio, project, tmp_path / "a.zip", context=(context := Context()))
    assert "(too quiet)" in context.notices[-1].message


def test_a_document_s_language_reaches_the_project_unless_one_is_given(studio, tmp_path):
    def language(path, **options):
        project = create_project(studio, editing.read_for(studio, path), SpeechOptions(**options))
        studio.library.projects.delete(project.id)
        return project.voices[""].get("language", "")

    spanish = book(tmp_path / "a.epub", "<p>Hotel 120.</p>", about="<dc:language>es</dc:language>")
    assert (language(spanish), language(spanish, language="it")) == ("es", "it")
    english = '<w:rPr><w:lang w:val="en-US"/></w:rPr>'
    template = f"<w:docDefaults><w:rPrDefault>{english}</w:rPrDefault></w:docDefaults>"
    text = paragraph("Le train du matin est arrivé en retard, et nous avons attendu à la gare.")
    assert language(word_file(tmp_path / "a.docx", text, styles=template)) == "fr"
