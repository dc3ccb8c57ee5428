import textwrap

import pytest

from studio.documents import read_document, read_text
from studio.documents.structure import MAX_CHARS
from studio.documents.web import read_html
from studio.errors import BadInput, TooLarge
from tests.document_files import WORD, archive, outline, turns
from tests.support import notice_texts

PROSE = (
    "The café by the harbour opened in 1987, and Dr. Osei has had breakfast there on every "
    "morning since. “It isn’t the coffee,” he says. Nobody believes him, least of all the owner."
)
SRT = """1
00:00:01,000 --> 00:00:02,500
<i>Hello</i> there,
old friend.

2
00:00:03,000 --> 00:00:04,000
[door slams]

3
00:01:05,250 --> 00:01:06,000
42
"""


def html_blocks(markup):
    return read_html(markup, "a.html").blocks


def epub(path, **changed):
    members = {
        "META-INF/container.xml": '<container><rootfile full-path="b/book.opf"/></container>',
        "b/book.opf": """<package xmlns:dc="dc"><dc:title>Tides</dc:title>
            <item id="n" href="nav.xhtml" properties="nav"/>
            <item id="2" href="a.xhtml"/><item id="1" href="z%201.xhtml"/>
            <itemref idref="n"/><itemref idref="1"/><itemref idref="2"/></package>""",
        "b/nav.xhtml": '<nav><a href="z%201.xhtml">Ebb</a><a href="a.xhtml#top">Flood</a></nav>',
        "b/z 1.xhtml": """<html><head><title>x</title></head><body><h2>Ebb</h2>
            <p>Out it\nwent.<a epub:type="noteref">1</a></p></body></html>""",
        "b/a.xhtml": "<html><body><p>In it <em>came</em> &amp; stayed.</p></body></html>",
    }
    return archive(path, members | changed)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("width", [40, 72, 1000])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, width):
    text = f"Chapter 1\n\n{textwrap.fill(PROSE, width)}\n\nThe end.\n".replace("\n", "\r\n")
    (path := tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_document(path).chapters == read_text(f"Chapter 1\n\n{PROSE}\n\nThe end.").chapters


def test_chapters_in_plain_text():
    script = read_text("A Title\n\nCHAPTER I. Ebb\n\nOut.\n\nChapter Two\nIn. See chapter 3 too.")
    assert [chapter.title for chapter in script.chapters] == ["", "CHAPTER I. Ebb", "Chapter Two"]
    assert script.chapters[1].lines[-1].pause_s > script.chapters[1].lines[-2].pause_s > 0


def test_markdown():
    text = (
        "---\ntitle: x\n---\n# Book\n\n## One\n\nSee [the *guide*](http://a.b).\n\n```\nx = 1\n```"
    )
    script = read_text(f"{text}\n\nTwo\n---\n\n- A point\n- Another", name="a.md")
    assert outline(script) == [
        ("Book", ["Book"]),
        ("One", ["One", "See the *guide*."]),
        ("Two", ["Two", "A point", "Another"]),
    ]
    assert notice_texts(script) == ["Left out of a.md: 1 code block."]


def test_dialogue():
    script = read_text("It was late.\n\nAda: Hello. Who is it?\nTom: Only\nme.\n**ADA:** Come in.")
    assert turns(script) == [
        ("", "It was late."),
        ("Ada", "Hello."),
        ("Ada", "Who is it?"),
        ("Tom", "Only me."),
        ("Ada", "Come in."),
    ]


def test_a_label_in_prose_is_no_speaker_unless_it_is_named_as_one():
    text = "Note: it rains.\n\nProblem: we have no coats.\n\nWe stayed in."
    assert read_text(text).speakers == []
    assert read_text(text, speakers=["problem"]).speakers == ["problem"]


def test_a_pause_on_its_own_line_is_kept():
    first, second = read_text("One.\n\n[pause 3s]\n\nTwo.\n\n[pause 2s]").lines
    assert first.pause_s + second.lead_s == pytest.approx(3.4)
    assert second.pause_s == 2


@pytest.mark.parametrize("text", [SRT, "WEBVTT\n\nNOTE x\n\n" + SRT.replace(",0", ".0")])
def test_subtitles_keep_their_times(text):
    assert [(line.written, line.start_s, line.end_s) for line in read_text(text).lines] == [
        ("Hello there, old friend.", 1, 2.5),
        ("42", 65.25, 66),
    ]


@pytest.mark.parametrize(
    ("timing", "cause"),
    [
        ("00:00:03,000 --> 00:00:02,000", "line 7: the cue ends before it starts"),
        ("00:00:03,000 --> soon", "line 7: .* is not a timing"),
        ("99:00:03,000 --> 99:00:04,000", "line 7: .* 24 hours"),
    ],
)
def test_a_bad_timing_is_named_by_its_line(timing, cause):
    with pytest.raises(BadInput, match=cause):
        read_text(SRT.replace("00:00:03,000 --> 00:00:04,000", timing), name="a.srt")


def test_epub_follows_its_spine_and_contents(tmp_path):
    script = read_document(epub(tmp_path / "book.bin"))
    assert script.title == "Tides"
    assert outline(script) == [
        ("Ebb", ["Ebb", "Out it went."]),
        ("Flood", ["In it *came* & stayed."]),
    ]


def test_an_appendix_outside_the_reading_order_is_read(tmp_path):
    package = """<package><item id="1" href="z%201.xhtml"/><item id="2" href="a.xhtml"/>
        <itemref idref="1"/><itemref idref="2" linear="no"/></package>"""
    changed = {"b/book.opf": package, "b/a.xhtml": f"<p>{PROSE}</p><p>{PROSE}</p>"}
    assert PROSE.endswith(read_document(epub(tmp_path / "a.epub", **changed)).lines[-1].written)


def test_docx_reads_as_with_changes_accepted(tmp_path):
    heading = '<w:p><w:pPr><w:pStyle w:val="Titre1"/></w:pPr><w:r><w:t>{}</w:t></w:r></w:p>'
    body = (
        "<w:p><w:r><w:t>It was </w:t></w:r><w:del><w:r><w:t>hot</w:t></w:r></w:del>"
        "<w:ins><w:r><w:t>co</w:t></w:r></w:ins><w:r><w:t>ld.</w:t></w:r></w:p>"
    )
    style = '<w:style w:styleId="Titre1"><w:name w:val="heading 1"/></w:style>'
    members = {
        "word/document.xml": f"<w:document {WORD}>{heading.format('One')}{body}"
        f"{heading.format('Two')}</w:document>",
        "word/styles.xml": f"<w:styles {WORD}>{style}</w:styles>",
    }
    script = read_document(archive(tmp_path / "a.docx", members))
    assert outline(script) == [("One", ["One", "It was cold."]), ("Two", ["Two"])]


@pytest.mark.parametrize(
    ("member", "content", "cause"),
    [
        ("META-INF/encryption.xml", '<e><CipherReference URI="b/a.xhtml"/></e>', "DRM"),
        ("b/book.opf", '<!DOCTYPE a [<!ENTITY b "c">]><package/>', "XML entities"),
        ("b/book.opf", "<package>", "damaged"),
        ("b/a.xhtml", 51 * 2**20, "expands to over 50 MB"),
    ],
)
def test_an_epub_that_cannot_be_read_says_why(tmp_path, member, content, cause):
    content = " " * content if isinstance(content, int) else content
    with pytest.raises(BadInput, match=cause):
        read_document(epub(tmp_path / "a.epub", **{member: content}))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "Nothing to say"),
        (b"%PDF-1.7", "damaged or incomplete"),
        (b"PK\x03\x04 cut short", "damaged or incomplete"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "is not text"),
        (None, "Cannot read a.txt"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, data, cause):
    if data is not None:
        (tmp_path / "a.txt").write_bytes(data)
    with pytest.raises(BadInput, match=cause):
        read_document(tmp_path / "a.txt")


def test_the_limit_on_length_is_stated():
    with pytest.raises(TooLarge, match="4,000,000 characters"):
        read_text("a" * (MAX_CHARS + 1))


def test_a_deep_list_loses_nothing_and_one_past_the_limit_is_refused():
    def nested(depth):
        items = "".join(f"{'  ' * level}- Item {level}.\n" for level in range(depth))
        return read_text(f"Before.\n\n{items}\nAfter.", name="a.md")

    assert [line.written for line in nested(49).lines][-2:] == ["Item 48.", "After."]
    with pytest.raises(TooLarge, match="nested 50 or more deep"):
        nested(50)


def test_a_row_of_many_cells_and_a_run_of_blanks_are_read():
    (row,) = html_blocks("<table><tr><td> </td>" + "<td>a</td>" * 100_000)
    assert row.text == ", ".join("a" * 100_000)
    (blanks,) = html_blocks("<p>Hi" + "<b> </b>" * 100_000 + "there.</p>")
    assert blanks.text.split() == ["Hi", "there."]


def docx(path, *paragraphs, more=""):
    body = "".join(
        f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>'
        for style, text in paragraphs
    )
    return archive(path, {"word/document.xml": f"<w:document {WORD}>{body}{more}</w:document>"})


def test_a_docx_is_called_by_its_title_which_is_no_chapter(tmp_path):
    paragraphs = [("Title", "My Book"), ("Heading1", "Dawn"), ("", "Up.")]
    script = read_document(
        docx(tmp_path / "a.docx", *paragraphs, ("Heading1", "Dusk"), ("", "Down."))
    )
    assert script.title == "My Book"
    assert outline(script) == [("Dawn", ["My Book", "Dawn", "Up."]), ("Dusk", ["Dusk", "Down."])]


def test_a_docx_of_millions_of_tags_is_refused(tmp_path):
    with pytest.raises(TooLarge, match="XML tags"):
        read_document(docx(tmp_path / "a.docx", ("", "Hello."), more="<a/>" * 3_000_000))
