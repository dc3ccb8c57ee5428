"""Notes, matter, chapters, speakers and markup, in each format that has them."""

import quopri

import pytest

from studio.documents import read_document, read_text
from studio.errors import BadInput
from studio.text.pieces import prepare
from tests.document_files import (
    book,
    entry,
    outline,
    paragraph,
    run,
    said,
    titles,
    turns,
    word_file,
)
from tests.support import notice_texts

RAISED = '<w:vertAlign w:val="superscript"/>'


@pytest.fixture
def epub(tmp_path):
    def read(*bodies, include=(), **more):
        return read_document(book(tmp_path / "a.epub", *bodies, **more), include=include)

    return read


@pytest.fixture
def docx(tmp_path):
    def read(*parts, include=(), **more):
        return read_document(
            word_file(tmp_path / "a.docx", "".join(parts), **more), include=include
        )

    return read


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ('We had 40<sup><a href="n.xhtml#a">6</a></sup> geese', "We had 40 geese"),
        ('We had 40<a href="#a"><span class="up">6</span></a> geese', "We had 40 geese"),
        ('We had 40<a href="#a">[6]</a> geese', "We had 40 geese"),
        ("We had geese,<sup>6, 7</sup> hens<sup>*</sup> too", "We had geese, hens too"),
        ("In 1902<sup>4</sup> it sank", "In 1902 it sank"),
        ('See <a href="#c">3</a> below', "See 3 below"),
        ('10<sup>3</sup> m<span class="up">2</span> of H<sub>2</sub>O', "10³ m² of H₂O"),
        ("5 metres<sup>2</sup>, 10<sup>-6</sup>, e<sup>x+1</sup>", "5 metres², 10⁻⁶, e^(x+1)"),
        ("The 21<sup>st</sup>, for $4<sup>99</sup>", "The 21st, for $4.99"),
        ("Add 1<sup>1</sup>/<sub>2</sub> cups", "Add 1 1/2 cups"),
        ("<sup>14</sup>C decays", "¹⁴C decays"),
        ("<sup>14</sup>And so it was", "And so it was"),
        ('Reeds<span class="margin">15</span> lean', "Reeds lean"),
        ('Re<span epub:type="pagebreak" title="9"/>eds', "Reeds"),
        ('Reeds<span class="gone"> (check)</span><b class="gone back"> lean</b>', "Reeds lean"),
        ('<img alt="W" src="w.png"/>inter came', "Winter came"),
        ('<img alt="W" src="w.png"/>Winter came', "Winter came"),
        ('<img alt="A heron" src="h.png"/>Winter came', "Winter came"),
    ],
)
def test_markup_in_a_sentence(epub, markup, text):
    css = (
        ".up{vertical-align:super} .margin{float:right} .gone{display:none} b.back{display:inline}"
    )
    assert said(epub(f"<p>{markup}</p>", css=css)) == [text]


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("It sank.[12] Nobody drowned.³ Good[4][5].", "It sank. Nobody drowned. Good."),
        ("It sank.<sup>2</sup> It held 2<sup>5</sup> m³.", "It sank. It held 2⁵ m³."),
        ("Take a[1] and items[0] from [1, 2], as in [3].", None),
        (
            "A careful rec-\nord of a well-\nknown sea-\ncaptain.",
            "A careful record of a well-known sea-captain.",
        ),
    ],
)
def test_typed_text_is_as_clean_as_a_file(text, written):
    pieces = prepare(text, language="en", max_chars=300)
    assert " ".join(piece.written for piece in pieces) == (written or text)
    assert " ".join(said(read_text(text))) == (written or text)


def noted(epub, docx, kind, include):
    if kind == "endnotes":
        mark = '<sup><a id="r" href="2.xhtml#n">1</a></sup>'
        notes = '<h1>Notes</h1><p><a id="n" href="0.xhtml#r">[1]</a> Folio 44.</p>'
        pages = f"<h1>Ebb</h1><p>Out.{mark}</p><p>Far.</p>", "<h1>Flood</h1><p>In.</p>", notes
        return epub(*pages, include=include)
    if kind == "aside":
        note = '<aside epub:type="footnote" hidden=""><p>Folio 44.</p></aside>'
        page = f"<h1>Ebb</h1><p>Out.</p>{note}<p>Far.</p><h1>Flood</h1><p>In.</p>"
        return epub(page, include=include)
    if kind == "docx":
        ebb, flood = (paragraph(name, style="Heading1") for name in ("Ebb", "Flood"))
        out = paragraph("Out.", '<w:r><w:footnoteReference w:id="2"/></w:r>')
        notes = f'<w:footnote w:id="2">{paragraph("Folio 44.")}</w:footnote>'
        body = ebb, out, paragraph("Far."), flood, paragraph("In.")
        return docx(*body, include=include, footnotes=notes)
    if kind == "markdown":
        text = "# Ebb\n\nOut.[^a]\n\nFar.\n\n# Flood\n\nIn.\n\n[^a]: Folio 44."
        return read_text(text, name="a.md", include=include)
    return read_text("# Ebb\n\nOut.[1]\n\n[1] Folio 44.\n\nFar.\n\n# Flood\n\nIn.", include=include)


@pytest.mark.parametrize("kind", ["endnotes", "aside", "docx", "markdown", "text"])
def test_notes_are_left_out_with_a_notice_or_follow_their_chapter(epub, docx, kind):
    script, flood = noted(epub, docx, kind, ()), ("Flood", ["Flood", "In."])
    assert outline(script) == [("Ebb", ["Ebb", "Out.", "Far."]), flood]
    assert ": 1 note" in str(script.notices[0]) and "--include notes" in str(script.notices[0])
    assert outline(noted(epub, docx, kind, ["notes"])) == [
        ("Ebb", ["Ebb", "Out.", "Far.", "Folio 44."]),
        flood,
    ]


def test_a_raised_link_to_a_chapter_does_not_make_it_a_note(epub):
    page = (
        '<p>Later.<sup><a href="#two">2</a></sup></p><div id="two"><h2>Two</h2><p>Here.</p></div>'
    )
    assert said(epub(page)) == ["Later.", "Two", "Here."]


def test_front_matter_is_named_and_can_be_switched_on(epub):
    pages = (
        '<section epub:type="copyright-page"><p>All mine.</p></section>',
        '<section epub:type="dedication"><p>For Piet.</p></section>',
        "<p>Out it went.</p>",
    )
    contents = entry("0.xhtml", "Rights") + entry("1.xhtml", "Dedication") + entry("2.xhtml", "Ebb")
    script = epub(*pages, contents=contents)
    assert titles(script) == ["Dedication", "Ebb"] and "“Rights”" in str(script.notices[0])
    assert said(epub(*pages, contents=contents, include=["front-matter"]))[0] == "All mine."
    with pytest.raises(BadInput, match="Choose from: notes, front-matter"):
        epub(*pages, include=["footnotes"])


def test_a_plain_book_loses_its_licence_and_contents_and_finds_its_chapters():
    text = (
        "Title: Tides\nAuthor: Mara Linde\n\n*** START OF THE PROJECT GUTENBERG EBOOK TIDES ***\n\n"
        "CONTENTS\n\nI. Ebb\nII. Flood\n\n\nI. EBB\n\nOut it went.\n\n\n"
        "II. FLOOD\n\nIn it came.\n\n"
        "*** END OF THE PROJECT GUTENBERG EBOOK TIDES ***\n\nTerms apply."
    )
    script = read_text(text)
    assert (script.title, script.author) == ("Tides", "Mara Linde")
    assert titles(script) == ["I. EBB", "II. FLOOD"] and said(script)[-1] == "In it came."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("THE MILL\n\n\n1. Rain\n\nIt fell.\n\n2. Sun\n\nIt shone.", ["1. Rain", "2. Sun"]),
        ("I\n\nIt fell.\n\nII\n\nIt shone.", ["I", "II"]),
        ("Rain\n====\n\nIt fell.\n\nSun\n====\n\nIt shone.", ["Rain", "Sun"]),
        ("RAIN\n\nIt fell.\n\nAnd fell.\n\n\nSUN\n\nIt shone.", ["RAIN", "SUN"]),
        ("Buy these.\n\n1. Milk\n\n2. Eggs\n\n3. Rye\n\nThen go.", [""]),
        ("1. Mix the flour.\n\nGently.\n\n2. Bake it.\n\nSlowly.", [""]),
        (
            "# Chapter 1\n\n## a\n\nA.\n\n## b\n\nB.\n\n# Chapter 2\n\n## c\n\nC.\n\n## d\n\nD.",
            ["Chapter 1", "Chapter 2"],
        ),
    ],
)
def test_which_lines_start_chapters(text, expected):
    assert titles(read_text(text)) == expected


def test_the_contents_may_point_into_files_and_lie_under_the_book_s_title(epub):
    pages = (
        '<h1>Tides</h1><p id="a">Out.</p><p>Far <b id="b">in</b>.</p>',
        '<p>On.</p><p id="c">Still.</p>',
    )
    inner = entry("0.xhtml#a", "Ebb") + entry("0.xhtml#b", "Flood") + entry("1.xhtml#c", "Slack")
    assert outline(epub(*pages, contents=entry("0.xhtml", "Tides", inner))) == [
        ("Ebb", ["Tides", "Out."]),
        ("Flood", ["Far in.", "On."]),
        ("Slack", ["Still."]),
    ]


def test_parts_keep_their_chapters(epub, docx):
    parts = {"Sea": ["Ebb", "Flood"], "Land": ["Hill", "Dale"]}
    page = contents = body = ""
    for part, names in parts.items():
        page += f'<h1 id="{part}">{part}</h1>'
        page += "".join(f'<h2 id="{name}">{name}</h2><p>So.</p>' for name in names)
        contents += entry(f"0.xhtml#{part}", part, "".join(entry(f"0.xhtml#{n}", n) for n in names))
        body += paragraph(part, style="Heading1")
        body += "".join(paragraph(name, style="Heading2") + paragraph("So.") for name in names)
    expected = ["Sea", "Ebb", "Flood", "Land", "Hill", "Dale"]
    assert titles(epub(page, contents=contents)) == titles(docx(body)) == expected


def test_word_s_drop_caps_tables_and_superscripts(docx):
    cells = "".join(f"<w:tc>{paragraph(text)}</w:tc>" for text in ("Rye", "", "30"))
    script = docx(
        paragraph("S", properties='<w:framePr w:dropCap="margin"/>'),
        paragraph("now lay on 10", run("4", RAISED), " fields.", run("7", RAISED)),
        f"<w:tbl><w:tblPr/><w:tr>{cells}</w:tr></w:tbl>",
    )
    assert said(script) == ["Snow lay on 10⁴ fields.", "Rye, 30"]


def test_a_book_tells_its_author_language_and_cover(epub):
    about = (
        '<dc:creator role="trl">Jo Berg</dc:creator><dc:creator>Mara Linde</dc:creator>'
        '<dc:language>es-MX</dc:language><meta name="cover" content="art"/>'
    )
    script = epub("<p>Hola.</p>", about=about)
    assert (script.author, script.language, script.cover[:2]) == ("Mara Linde", "es", b"\xff\xd8")


@pytest.mark.parametrize(
    "top",
    [
        '---\n# draft\ntitle: "Rye"\ntags:\n  - farm\n\nauthor:\n  - Jo Berg\n---\n',
        "+++\ntitle = 'Rye'\nauthor = \"Jo Berg\"\n[extra]\nx = 1\n+++\n",
    ],
)
def test_settings_on_top_of_markdown_are_used_and_not_read(top):
    script = read_text(f"{top}\nThe rye is [in](say: inn).", name="a.md")
    assert (script.title, script.author) == ("Rye", "Jo Berg")
    assert said(script) == ["The rye is [in](say: inn)."]


@pytest.mark.parametrize(
    "text",
    [
        "It was shut.\n\nAda: Who is it?\n\nA door opened.\n\nTom: Only me.\n\n"
        "She smiled.\n\nAda: Good.",
        "ada: Who is it?\ntom: Only me.\nada: Good.",
        "Ada: Who is it?\n\nTom (whispering): Only me.\n\nAda: Good.",
        "ADA. Who is it?\n\nTOM.\n\nOnly me.\n\nADA. Good.\n\nTOM. Yes.",
    ],
)
def test_dialogue_as_people_write_it(text):
    spoken = [(name.title(), words) for name, words in turns(read_text(text)) if name]
    assert spoken[:3] == [("Ada", "Who is it?"), ("Tom", "Only me."), ("Ada", "Good.")]


def test_a_glossary_has_no_speakers():
    names = ("Rye", "Oats", "Barley", "Wheat", "Maize", "Rice", "Spelt")
    assert read_text("\n".join(f"{name}: A grain." for name in names)).speakers == []


def test_a_play_in_a_table_gives_its_directions_to_the_narrator(epub):
    row = '<tr><td epub:type="z3998:persona">{}</td><td>{}</td></tr>'
    sigh = '<i epub:type="z3998:stage-direction">Sighs.</i>'
    page = f"<table>{row.format('Nora', 'Where?')}{row.format('Piet', f'{sigh} Here.')}</table>"
    assert turns(epub(page)) == [("Nora", "Where?"), ("", "Sighs."), ("Piet", "Here.")]


def cues(*bodies):
    stamps = (f"00:00:{n:02},000 --> 00:00:{n + 1:02},000" for n in range(len(bodies)))
    return read_text("\n\n".join(map("\n".join, zip(stamps, bodies, strict=True))))


def test_rolling_captions_say_each_row_once_and_a_real_repeat_stays():
    assert said(cues("we sand", "we sand\nthen oil", "then oil", "then oil\nand wait")) == [
        "we sand",
        "then oil",
        "and wait",
    ]
    assert said(cues("Run!", "Run!", "Run!")) == ["Run!"] * 3


def test_sounds_in_captions_are_left_out_but_asides_are_not():
    script = cues("(wind howls)", "- (GASPS) Who?\n- Me. (coughs)", "He left (for good) today.")
    assert said(script) == ["Who? Me.", "He left (for good) today."]
    assert "3 sound descriptions" in str(script.notices[0])


STORY = [
    "The café by the ford opened again on Monday, after a winter under two feet of water.",
    "Its owner said that the tables had been found in a field, a mile down the valley.",
    "She means to keep them there.",
]
PAGE = f"""<!doctype html><html lang="en"><title>Café reopens | The Field</title>
<meta name="author" content="Jo Berg"><a href="#main">Skip to content</a>
<div class="cookie-bar">We use cookies. <button>Accept</button></div>
<header><a href="/">The Field</a> <a href="/in">Sign in</a></header>
<{{0}}><h1>Café reopens</h1><div class="share"><a href="/f">Share this</a></div>
<p>{STORY[0]}<sup><a href="#n1">[1]</a></sup></p><div class="ad">Advertisement</div>
<p>{STORY[1]}</p><p>{STORY[2]}</p></{{0}}>
<aside><h2>Most read</h2><a href="/a">Bridge shut</a></aside><footer>Privacy policy</footer>"""


@pytest.mark.parametrize("holder", ["article", "div"])
@pytest.mark.parametrize("name", ["page.html", "page.mhtml"])
def test_a_saved_page_gives_its_article_alone(tmp_path, holder, name):
    data = PAGE.format(holder).encode()
    if name.endswith("mhtml"):
        data = (
            b'From: <Saved by Blink>\r\nContent-Type: multipart/related;\r\n\tboundary="b"\r\n\r\n'
            b"--b\r\nContent-Type: text/html\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n"
            + quopri.encodestring(data)
            + b"\r\n--b--\r\n"
        )
    (path := tmp_path / name).write_bytes(data)
    script = read_document(path)
    assert said(script) == ["Café reopens", *STORY]
    assert (script.title, script.author) == ("Café reopens", "Jo Berg")
    assert "--include whole-page" in str(script.notices[0])
    assert "Privacy policy" in said(read_document(path, include=["whole-page"]))


def test_settings_that_never_end_are_text():
    text = "---\ntitle: x\n" + "  key: value\n" * 60 + "\nThe end."
    assert said(read_text(text))[-1] == "The end."


def test_words_in_one_run_with_a_notes_reference_are_read(docx):
    shared = '<w:r><w:t>Out.</w:t><w:footnoteReference w:id="2"/></w:r>'
    marked = '<w:r><w:footnoteReference w:customMarkFollows="1" w:id="3"/><w:t>a</w:t></w:r>'
    script = docx(paragraph(shared), paragraph("Far.", marked))
    assert [line.written for line in script.lines] == ["Out.", "Far."]


def test_a_tagged_mark_in_plain_text_is_counted():
    assert notice_texts(read_text("It rained.<sup>†</sup>")) == [
        "Left out of the text: 1 note mark."
    ]


SECTIONS = {
    "Introduction": "We counted the herons at forty ponds, on every morning of one spring. " * 3,
    "Related work": "Two earlier surveys counted only the nests that can be seen from a road.",
    "Informed consent": "Each farmer signed a form.",
    "Results": "Ponds with reeds had three times as many birds as the ponds without them. " * 3,
    "Social impact": "The village now has a club of watchers, which meets on Sundays.",
    "Search": "Nobody found a nest after the middle of June.",
    "Author contributions": "Mara did the counting and Jo did the sums.",
    "Data sharing": "Ask us for the counts.",
}


@pytest.mark.parametrize("holder", ["main", "article", "div"])
@pytest.mark.parametrize(
    "layout",
    [
        '<section id="{id}"><h2>{title}</h2><p>{text}</p></section>',
        '<div class="section {id}"><div><h2>{title}</h2></div><p>{text}</p></div>',
        '<h2 id="{id}">{title}</h2><p>{text}</p>',
    ],
)
def test_a_section_is_not_clutter_because_of_its_name(holder, layout):
    body = "".join(
        layout.format(id=title.lower().replace(" ", "-"), title=title, text=text)
        for title, text in SECTIONS.items()
    )
    clutter = (
        '<div class="social-share"><a href="/f">Share this.</a></div>'
        '<div id="comments"><h3>Comments</h3><p>First! What a lovely paper this is.</p></div>'
    )
    page = f"<html><{holder}><h1>Herons</h1>{body}{clutter}</{holder}><footer>Privacy</footer>"
    wanted = " ".join(f"{title} {text.strip()}" for title, text in SECTIONS.items())
    assert " ".join(said(read_text(page))) == f"Herons {wanted}"


@pytest.mark.parametrize(("numbers", "is_read"), [((12, 4, 9), True), ((1, 9, 30), False)])
def test_lines_with_dot_leaders_are_contents_only_if_their_numbers_rise(numbers, is_read):
    rows = [f"{name} ........ {n}" for name, n in zip(("Soup", "Tea", "Pie"), numbers, strict=True)]
    text = " ".join(said(read_text("\n\n".join([*rows, "That is all."]))))
    assert ("Soup" in text) == is_read


def test_a_section_about_copyright_is_read():
    about = "Authors often ask who owns a poem. The answer depends on what they signed."
    text = f"# Pay\n\nIt is low.\n\n# Copyright\n\n{about} Some uses are reserved."
    assert titles(read_text(text)) == ["Pay", "Copyright"]
    assert titles(read_text("# Copyright\n\n© 2026 Jo Berg\n\n# Pay\n\nIt is low.")) == ["Pay"]
