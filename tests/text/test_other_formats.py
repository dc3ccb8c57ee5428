import pytest

from studio.documents import read_document, read_text
from studio.errors import BadInput
from tests.document_files import archive, outline, paragraph, run, said, turns, word_file
from tests.support import notice_texts

ASS = r"""; Made by hand
[Script Info]
Title: The ferry

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Comment: 0,0:00:00.00,0:00:01.00,Default,,0,0,0,,Check the timing
Dialogue: 0,0:00:00.00,0:00:01.00,Sign,,0,0,0,,{\p1}m 0 0 l 100 0 100 100{\p0}
Dialogue: 0,0:00:01.00,0:00:02.50,Default,,0,0,0,,{\an8\i1}Wait,{\i0} is that\Nthe ferry?
Dialogue: 1,0:00:01.00,0:00:02.50,Glow,,0,0,0,,{\blur3}Wait, is that\Nthe ferry?
Dialogue: 0,0:01:03.00,0:01:04.00,Default,,0,0,0,,Yes & no.
"""
SBV = """0:00:01.000,0:00:02.500
Wait, is that[br]the ferry?

0:01:03.000,0:01:04.000
Yes & no.
"""
TTML = """<?xml version="1.0" encoding="utf-8"?>
<tt xmlns="http://www.w3.org/ns/ttml" xmlns:ttp="http://www.w3.org/ns/ttml#parameter"
    ttp:tickRate="1000" xml:lang="en">
  <head><metadata>The ferry</metadata></head>
  <body><div>
    <p begin="1000t" dur="1.5s">Wait, <span>is
      that</span><br/>the ferry?</p>
    <div begin="00:01:00.000"><p begin="3s" end="4s">Yes &amp; no.</p></div>
  </div></body>
</tt>
"""
DFXP = TTML.replace("ns/ttml", "2006/10/ttaf1")


@pytest.mark.parametrize("text", [ASS, SBV, TTML, DFXP], ids=["ASS", "SBV", "TTML", "DFXP"])
@pytest.mark.parametrize(
    ("name", "encoding"), [("a.txt", "utf-8-sig"), ("a.srt", "utf-16"), ("a.html", "utf-8")]
)
def test_subtitles_are_read_at_their_times_whatever_the_name(tmp_path, text, name, encoding):
    (path := tmp_path / name).write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert [(one.written, one.start_s, one.end_s) for one in read_document(path).lines] == [
        ("Wait, is that the ferry?", 1, 2.5),
        ("Yes & no.", 63, 64),
    ]


def test_an_ass_actor_is_the_speaker():
    assert read_text(ASS.replace("Default,,0,0,0,,Yes", "Default,Tom,0,0,0,,Yes")).speakers == [
        "Tom"
    ]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("<SAMI><BODY><SYNC Start=10><P>Hello", "SAMI"),
        ("{10}{50}Hello|there", "MicroDVD"),
        ("[ti:Tides]\n[00:01.00]Out it went\n[00:04.20]In it came", "LRC"),
        ('<?xml version="1.0"?>\n<FictionBook><p>Hello</p></FictionBook>', "FictionBook"),
        ('<?xml version="1.0"?>\n<book><para>Hello</para></book>', "an XML file"),
        ("% Draft\n\\documentclass{article}\nHello", "LaTeX"),
        ('{"text": "Hello", "segments": []}', "JSON"),
        (TTML[:-20], "TTML"),
        (ASS.replace("0:01:03.00", "soon"), "SubStation Alpha"),
    ],
)
def test_other_markup_is_refused_by_name(text, named):
    with pytest.raises(BadInput, match=f"{named}.*Save it as"):
        read_text(text, name="a.txt")


def test_html_without_its_head_is_not_read_as_text():
    assert said(read_text('<h2 id="a">Ebb</h2>\n<p class="b">Out.</p>', name="a.txt")) == [
        "Ebb",
        "Out.",
    ]


@pytest.mark.parametrize("form", ["[{}]: {}", "({}): {}", "- [{}] : {}"])
def test_a_bracketed_name_with_a_colon_is_a_speaker(form):
    wanted = [("SPEAKER_00", "Who is it?"), ("Old Tom", "Only me.")]
    rows = [form.format(*turn) for turn in wanted]
    cues = [f"00:00:0{n},000 --> 00:00:0{n},900\n{x}" for n, x in enumerate([*rows, "[knocks]"])]
    script = read_text("\n\n".join(cues))
    assert turns(script) == turns(read_text("\n".join(rows))) == wanted
    assert notice_texts(script) == ["Left out of the text: 1 sound description."]


@pytest.mark.parametrize(
    "form",
    [
        "{name}   0:{s:02}\n{words}",
        "0:0:{s}.0 --> 0:0:{s}.900\n{name}\n{words}",
        "[{name}] 14:00:{s:02}\n{words}",
        "[00:00:{s:02}] {name}: {words}",
    ],
    ids=["Teams", "older Teams", "Zoom", "the studio"],
)
def test_a_meeting_is_read_as_a_dialogue_without_its_times(tmp_path, form):
    wanted = [
        ("Linde, Mara", "Shall we start at 10:30?"),
        ("Tom", "Yes."),
        ("Linde, Mara", "Good."),
    ]
    body = "".join(
        paragraph(*(x for row in text.split("\n") for x in ("<w:r><w:br/></w:r>", row)))
        for s, (name, words) in enumerate(wanted, 3)
        for text in [form.format(name=name, s=s, words=words).replace(">", "&gt;")]
    )
    script = read_document(word_file(tmp_path / "a.docx", body))
    assert turns(script) == wanted
    assert notice_texts(script) == ["Left out of a.docx: 3 timestamps."]


def test_an_agenda_keeps_its_times():
    text = "Coffee 9:30\nIn the hall.\n\nLunch 12:15\nOn the lawn."
    assert said(read_text(text)) == ["Coffee 9:30", "In the hall.", "Lunch 12:15", "On the lawn."]


CHAPTERS = [
    ("Ebb", ["Ebb", "The café was *not* 9 m² at all.", "Oats, 7"]),
    ("Flood", ["Flood", "Привет, see the chart."]),
]


def test_rtf(tmp_path):
    (path := tmp_path / "a.doc").write_bytes(
        rb"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0\fcharset0 Times;}{\f1\fcharset204 Times;}}"
        rb"{\stylesheet{\s1\outlinelevel0\i heading 1;}}{\*\generator Writer}{\header Draft\par}"
        rb"\pard\outlinelevel0{\i Ebb}\par\pard The caf\'e9 was {\i no}{\i t} {\deleted big }"
        rb"9 m{\super 2}{\v secret} at all.{\super\chftn{\*\footnote\chftn Ledger.}}\par "
        rb"Oats\cell 7\cell\row{\pict\bin3 }{}}\pard\outlinelevel0 Flood\par"
        rb"\pard{\f1\'cf\'f0\'e8}\u1074?\u1077?\u1090?, see "
        rb'{\field{\*\fldinst{HYPERLINK "http://example.org"}}{\fldrslt{\ul the chart}}}.}'
    )
    assert outline(script := read_document(path)) == CHAPTERS
    assert "1 note, 1 hidden passage" in script.notices[0].message
    assert "Ledger." in said(read_document(path, include=["notes"]))


def odt(path, body, kind="text"):
    styles = "".join(
        f'<style name="{name}"><text-properties {given}/></style>'
        for name, given in {
            "slanted": 'font-style="italic"',
            "raised": 'text-position="super 58%"',
            "hidden": 'display="none"',
        }.items()
    )
    members = {
        "mimetype": f"application/vnd.oasis.opendocument.{kind}",
        "META-INF/manifest.xml": "<manifest/>",
        "meta.xml": "<meta><title>Tides</title><initial-creator>Mara</initial-creator></meta>",
        "content.xml": f'<x xmlns="urn:odf">{styles}<body><{kind}>{body}</{kind}></body></x>',
    }
    return archive(path, members)


def test_odt(tmp_path):
    body = """<tracked-changes><p>big</p></tracked-changes><h outline-level="1">Ebb</h>
        <p>The café was <span style-name="slanted">not</span><s/>9 m<span
        style-name="raised">2</span><span style-name="hidden">secret</span> at
        all.<note><note-citation>1</note-citation><note-body><p>Ledger.</p></note-body></note></p>
        <table><table-row><table-cell><p>Oats</p></table-cell><table-cell><p>7</p></table-cell>
        </table-row></table><h outline-level="1">Flood</h>
        <list><list-item><p>Привет, see <a>the chart</a>.<annotation><p>Why?</p></annotation></p>
        </list-item></list>"""
    script = read_document(path := odt(tmp_path / "a.odt", body))
    assert (outline(script), script.title, script.author) == (CHAPTERS, "Tides", "Mara")
    assert "1 note, 1 hidden passage" in script.notices[0].message
    assert "Ledger." in said(read_document(path, include=["notes"]))
    with pytest.raises(BadInput, match="spreadsheet"):
        read_document(odt(tmp_path / "a.ods", "", "spreadsheet"))


@pytest.mark.parametrize(
    ("marked", "stressed"),
    [
        ("I said _no_, Tom.", True),
        ("“_You_ did it?”", True),
        ("It was _far too late_ by then.", True),
        ("Then _I_ will go.", True),
        ("It was _much too late for that_, he said.", False),
        ("She was reading _Bleak House_ again.", False),
        ("They boarded the _Endeavour_ at dawn.", False),
        ("_The Tempest_ came first.", False),
        ("_Not again_", False),
        ("He stopped. _Oh no._ He ran.", False),
        ("Let _n_ be odd, as Osei _et al._ do.", False),
        ("Come here (_softly_) now.", False),
        ("It was un_believ_able.", False),
    ],
)
def test_only_italics_that_are_emphasis_are_kept(tmp_path, marked, stressed):
    parts = list(enumerate(marked.split("_")))
    page = "".join(f'<span class="i">{x}</span>' if n % 2 else x for n, x in parts)
    runs = [run(x, "<w:i/>" if n % 2 else "") for n, x in parts]
    for script in (
        read_text(marked.replace("_", "*"), name="a.md"),
        read_text(f"<style>.i {{font-style: italic}}</style><p>{page}</p>", name="a.html"),
        read_document(word_file(tmp_path / "a.docx", paragraph(*runs))),
    ):
        assert " ".join(said(script)) == marked.replace("_", "*" if stressed else "")


def test_headings_citations_and_foreign_words_in_italics_are_not_emphasis():
    page = (
        '<h1>A <i>long</i> day</h1><p>See <cite><i>the log</i></cite> <i lang="fr">ici</i>.</p>'
        "<p><i>All of it was <em>very</em> odd.</i></p>"
    )
    assert "*" not in " ".join(said(read_text(page, name="a.html")))


def test_a_large_page_keeps_its_breaks_and_notes_among_empty_elements():
    rows = "<div class=r><span></span><i></i></div>" * 9000
    page = (
        f'Out it went.<a href="#fn1">[1]</a>{rows}In<b></b><b></b> <b></b>it came.{rows}'
        '<p><a id="x"></a><a id="fn1"></a>[1] Ledger.</p>'
    )
    assert said(read_text(page, name="a.html")) == ["Out it went.", "In it came."]
