import textwrap

import pytest

from studio.documents import read_document
from studio.errors import BadInput
from tests.document_files import outline, pdf, said, titles

SENTENCES = [
    f"The {thing} stood by the water until {when}, and nobody in the village thought it strange."
    for thing in ("heron", "miller", "ferry", "old mare", "postman", "willow")
    for when in ("noon", "the bell rang", "it grew dark", "spring")
]
SCAN = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q"


def lines(texts, x=60, top=100, size=10):
    return [(x, top + 12 * n, size, text) for n, text in enumerate(texts)]


@pytest.fixture
def read(tmp_path):
    def read(pages, include=(), **more):
        return read_document(pdf(tmp_path / "a.pdf", pages, **more), include=include)

    return read


@pytest.mark.parametrize("n_columns", [1, 2, 3])
@pytest.mark.parametrize("across", [False, True], ids=["by column", "by row"])
def test_sentences_run_on_over_columns_and_pages_and_past_running_heads(read, n_columns, across):
    rows, pages = textwrap.wrap(" ".join(SENTENCES), 81 // n_columns - 3), []
    for number, at in enumerate(range(0, len(rows), 9 * n_columns), 1):
        page = [
            line
            for n in range(n_columns)
            for line in lines(rows[at + 9 * n :][:9], 60 + 486 // n_columns * n)
        ]
        page = sorted(page, key=lambda line: line[1]) if across else page
        pages.append([(60, 50, 9, "Tales of the Ford"), *page, (290, 760, 10, f"- {number} -")])
    script = read(pages)
    assert said(script) == SENTENCES
    assert f"{len(pages)} running heads, {len(pages)} page numbers" in str(script.notices[0])


def test_a_title_over_two_columns_comes_first_and_a_table_is_read_by_rows(read):
    rows = textwrap.wrap(" ".join(SENTENCES[:4]), 36)
    page = [*lines(rows[6:], 310), *lines(rows[:6]), (150, 60, 18, "A Long Day by the Water")]
    table = [*lines(["Barley", "Oats", "Rye"]), *lines(["12", "7", "30"], 200)]
    script = read([page, table])
    assert said(script)[:5] == ["A Long Day by the Water", *SENTENCES[:4]]
    assert said(script)[5:] == ["Barley, 12", "Oats, 7", "Rye, 30"]


def test_a_broken_word_is_joined_even_over_a_page_and_a_compound_keeps_its_hyphen(read):
    first = ["The master of the harbour was a well-", "known man, who kept a careful rec-"]
    script = read([lines(first), lines(["ord of every boat."])])
    assert said(script) == [
        "The master of the harbour was a well-known man, who kept a careful record of every boat."
    ]


def test_a_footnote_and_its_mark_are_left_out_and_a_power_stays(read):
    page = [
        *lines(["The ferry was built to carry just 30", "sheep on a deck of a little over 9 m"]),
        (276, 96, 7, "1"),
        (276, 108, 7, "2"),
        *lines(["and so it did, until the river froze"], top=124),
        (60, 700, 8, "1 Harbour ledger, folio 44."),
    ]
    pages = [page, lines(["in the great frost."])]
    story = (
        "The ferry was built to carry just 30 sheep on a deck of a little over 9 m² and so it did, "
        "until the river froze in the great frost."
    )
    assert said(script := read(pages)) == [story]
    assert "1 note, 1 note mark" in str(script.notices[0])
    assert said(read(pages, ["notes"])) == [story, "Harbour ledger, folio 44."]


def test_chapters_follow_the_outline_and_the_file_tells_of_itself(read):
    pages = [
        [*lines(["Ebb"]), *lines(["Out it went."], top=130), *lines(["In it came."], top=300)],
        lines(["It lay still."]),
    ]
    script = read(
        pages,
        bookmarks=[("Ebb", 0, 80), ("Flood", 0, 280), ("Slack", 0, 700)],
        info="/Title (Tides) /Author (Mara Linde)",
        catalog="/Lang (en-GB)",
    )
    assert outline(script) == [
        ("Ebb", ["Ebb", "Out it went."]),
        ("Flood", ["In it came."]),
        ("Slack", ["It lay still."]),
    ]
    assert (script.title, script.author, script.language) == ("Tides", "Mara Linde", "en")


@pytest.mark.parametrize(("size", "name"), [(16, "The {} Tide"), (10, "Chapter {}")])
def test_with_no_outline_headings_make_chapters_and_are_no_running_heads(read, size, name):
    names = [name.format(n) for n in (1, 2, 3)]
    pages = [[(60, 60, size, names[n]), *lines([SENTENCES[n]])] for n in range(3)]
    assert titles(read(pages)) == names


def test_a_drop_cap_starts_its_word(read):
    beside = lines(["inter came early that year,", "and it stayed until May, when"], 80)
    script = read([[(60, 112, 30, "W"), *beside, *lines(["the ice broke."], top=124)]])
    assert said(script) == [
        "Winter came early that year, and it stayed until May, when the ice broke."
    ]


def test_a_scanned_or_locked_file_says_so(read):
    with pytest.raises(BadInput, match=r"may be scanned.*OCR"):
        read([[SCAN], [SCAN, (290, 760, 10, "2")]])
    assert "cannot be read: 2." in read([lines(["Hello."]), [SCAN]]).notices[0].message
    keys = f"/O <{'1' * 64}> /U <{'2' * 64}>"
    with pytest.raises(BadInput, match="locked with a password"):
        read(
            [lines(["Hello."])], trailer=f"/Encrypt << /Filter /Standard /V 1 /R 2 {keys} /P -4 >>"
        )


def book_with(second_page):
    rest = [lines([SENTENCES[n]]) for n in range(10, 18)]
    return [[(60, 60, 18, "Tides")], second_page, *rest]


@pytest.mark.parametrize("body", [SENTENCES[:4], ["Bring a torch"], ["Ebb", "Flood", "Slack"]])
def test_a_copyright_footer_does_not_take_its_page_with_it(read, body):
    footer = (60, 760, 8, "Copyright 2026 Acme. All rights reserved.")
    page = [(60, 100 + 40 * n, 10, text) for n, text in enumerate(body)]
    assert said(read(book_with([*page, footer])))[1 : len(body) + 2] == [*body, SENTENCES[10]]


def test_a_copyright_page_is_left_out_but_for_its_dedication(read):
    texts = [
        "Copyright 2026 Mara Linde. All rights reserved.",
        "No part of this book may be copied without the written permission of the publisher.",
        "Ford Press, 1 Mill Lane, Leeds",
        "ISBN 978-0-00-000000-0",
        "For Piet.",
    ]
    script = read(book_with([(60, 100 + 40 * n, 10, text) for n, text in enumerate(texts)]))
    assert said(script)[:3] == ["Tides", "For Piet.", SENTENCES[10]]
    assert "--include front-matter" in str(script.notices[0])


def test_punctuation_that_hangs_into_the_gutter_does_not_mix_the_columns(read):
    rows = textwrap.wrap(" ".join(SENTENCES[:6]), 36)
    left, right = lines(rows[:8]), lines(rows[8:], 310)
    right[3] = (305, *right[3][1:3], f"“{right[3][3]}")
    # Centred lines give the page many other left edges.
    title = [(100 + 7 * n, 10 + 6 * n, 5, "Mara Linde and Tom Okafor " * 4) for n in range(13)]
    text = " ".join(said(read([[*title, *left, *right]])))
    assert text.replace("“", "").endswith(" ".join(SENTENCES[:6]))


@pytest.mark.parametrize("form", ["apart", "typed", "every fifth", "right"])
def test_line_numbers_are_left_out(read, form):
    rows = textwrap.wrap(" ".join(SENTENCES[:12]), 56)
    numbers = [f"{n:>2}" for n in range(1, 26)]
    if form == "typed":
        page = lines([f"{n}  {row}" for n, row in zip(numbers, rows + [""] * 25, strict=False)])
    else:
        margin = lines(numbers, 460 if form == "right" else 20)
        page = [*lines(rows), *(margin[4::5] if form == "every fifth" else margin)]
    script = read([[*page, (290, 760, 10, "1")]])
    assert said(script) == SENTENCES[:12]
    assert "line numbers" in script.notices[0].message


def test_the_numbered_rows_of_a_table_keep_their_numbers(read):
    ranks = [str(n) for n in range(1, 13)]
    page = [*lines(ranks), *lines(["Northfield and District Rovers"] * 12, 100), *lines(ranks, 400)]
    assert said(read([page]))[8] == "9, Northfield and District Rovers, 9"


@pytest.mark.parametrize(("head", "size"), [("Tides", 10), ("Ford Press - 2", 10), ("Linde", 8)])
def test_a_running_head_on_the_second_page_alone_is_left_out(read, head, size):
    first = [(60, 80, 18, "Tides"), *lines(textwrap.wrap(SENTENCES[0], 50), top=120)]
    second = [(60, 40, size, head), *lines(textwrap.wrap(SENTENCES[1], 50))]
    assert said(read([first, second])) == ["Tides", *SENTENCES[:2]]


def test_a_heading_at_the_top_of_the_second_page_is_read(read):
    pages = [
        lines(textwrap.wrap(SENTENCES[0], 50)),
        lines(textwrap.wrap(SENTENCES[1], 50), top=130),
    ]
    pages[1].append((60, 100, 10, "The next day"))
    assert said(read(pages)) == [SENTENCES[0], "The next day", SENTENCES[1]]


def test_the_imprint_on_a_papers_first_page_does_not_interrupt_its_sentence(read):
    rows = textwrap.wrap(" ".join(SENTENCES[:6]), 36)
    imprint = lines(
        ["Permission to make copies is granted.", "Copyright 2026 Ford"], top=230, size=8
    )
    script = read([[*lines(rows[:8]), *imprint, *lines(rows[8:], 310)]])
    assert said(script) == SENTENCES[:6]
    assert "--include front-matter" in str(script.notices[0])
