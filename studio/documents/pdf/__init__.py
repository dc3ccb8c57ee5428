"""Read a PDF. It stores positioned characters, so paragraphs and reading order are inferred."""

import ctypes
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from studio.context import Notice
from studio.documents.copyright import copyright_paragraphs
from studio.documents.headings import CHAPTER, follow_contents
from studio.documents.pdf import flow, layout
from studio.documents.pdf.flow import Paragraph
from studio.documents.pdf.glyphs import Run, page_runs
from studio.documents.pdf.line_numbers import without_line_numbers
from studio.documents.structure import Block, Document, Part, check_length
from studio.errors import BadInput, TooLarge
from studio.text.lines import separator_between
from studio.text.normalise.hyphens import dehyphenate

MAX_PAGES = 5000

# PDFium may be used by only one thread at a time.
_LOCK = threading.Lock()
_NO_TITLE = re.compile(r"(?i)untitled|unknown|anonymous|unspecified|microsoft \w+ - |.*\.\w{3,4}$")
_UNREADABLE = re.compile(r"[\ufffd\ue000-\uf8ff\x7f-\x9f]")
_COVER_PIXELS = 1400


@dataclass(frozen=True)
class _Bookmark:
    title: str
    depth: int
    y: float | None


def read_pdf(path: Path, name: str, check: Callable[[], None]) -> Document:
    document = Document()
    with _pdfium_lock(check), path.open("rb") as file:
        try:
            with closing(pypdfium2.PdfDocument(file)) as pdf:
                pages, outline = _pages(pdf, name, document, check), _outline(pdf)
                _read_metadata(pdf, document, pages)
        except pypdfium2.PdfiumError as error:
            if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
                raise BadInput(
                    f"{name} is locked with a password. Save or print a copy without one."
                ) from None
            raise BadInput(f"{name} is damaged or incomplete. Download or save it again.") from None
    pages = without_line_numbers(pages, document.dropped)
    sizes = Counter[float]()
    for run in (run for page in pages for run in page):
        sizes[run.size] += len(run.text)
    size = sizes.most_common(1)[0][0]
    ordered = []
    for runs in layout.without_headers_and_footers(pages, size, document.dropped):
        check()
        ordered.append(layout.columns(runs))
    leading = flow.usual_line_spacing(ordered)
    paragraphs: list[Paragraph] = []
    waiting: list[_Bookmark] = []
    for number, page in enumerate(ordered):
        check()
        found = list(flow.page_paragraphs(number, page, size, leading, document.dropped))
        waiting = _attach_bookmarks([*waiting, *outline.get(number, ())], found)
        paragraphs += found
    blocks = list(_blocks(flow.join_split_paragraphs(paragraphs), size, len(pages)))
    if blocks and blocks[0].level == 1 and not (blocks[0].silent or CHAPTER.match(blocks[0].text)):
        is_unique = sum(block.level == 1 and not block.silent for block in blocks) == 1
        if is_unique and not document.title:
            document.title = blocks[0].text
    document.blocks = follow_contents(blocks)
    return document


@contextmanager
def _pdfium_lock(check: Callable[[], None]) -> Iterator[None]:
    while not _LOCK.acquire(timeout=0.1):
        check()
    try:
        yield
    finally:
        _LOCK.release()


def _pages(pdf: Any, name: str, document: Document, check: Callable[[], None]) -> list[list[Run]]:
    """Each page's text runs. Scanned pages get a notice, and a fully scanned file is refused."""
    if len(pdf) > MAX_PAGES:
        raise TooLarge(f"{name} is over the limit of {MAX_PAGES:,} pages. Split it into parts.")
    pages, unreadable, n_chars = [], [], 0
    for number in range(len(pdf)):
        check()
        with closing(pdf[number]) as page, closing(page.get_textpage()) as text_page:
            check_length(n_chars := n_chars + text_page.count_chars(), name)
            runs, n_rotated = page_runs(text_page)
            text = "".join(run.text for run in runs)
            garbled = len(_UNREADABLE.findall(text)) > len(text) / 3
            if garbled or (len(text) < 100 and _is_picture(page)):
                unreadable.append(number + 1)
            for run in runs:
                run.text = _UNREADABLE.sub("", run.text).strip()
        pages.append([] if garbled else [run for run in runs if run.text])
        document.dropped["sideways label"] += n_rotated
    advice = "Run OCR on it first, with OCRmyPDF or your scanner's software."
    if len(unreadable) == len(pages) or not any(pages):
        raise BadInput(f"{name} has no text that can be read: it may be scanned. {advice}")
    if unreadable and unreadable != [1]:
        listed = ", ".join(map(str, unreadable[:10])) + ("…" if len(unreadable) > 10 else "")
        message = f"{name} has pages that are scans or images, which cannot be read: {listed}."
        document.notices.append(Notice("pages_unreadable", f"{message} {advice}"))
    return pages


def _is_picture(page: Any) -> bool:
    """Whether images cover more than half of the page."""
    bounds = (one.get_bounds() for one in page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE], 1))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(area > 0.5 * page.get_width() * page.get_height())


def _outline(pdf: Any) -> dict[int, list[_Bookmark]]:
    outline: dict[int, list[_Bookmark]] = {}
    for bookmark in pdf.get_toc():
        place = bookmark.get_dest()
        if place and (page := place.get_index()) is not None:
            mode, at = place.get_view()
            tops = {pdfium.PDFDEST_VIEW_XYZ: at[1:2], pdfium.PDFDEST_VIEW_FITH: at[:1]}.get(mode)
            y = -tops[0] if tops and tops[0] else None
            title = " ".join(bookmark.get_title().split())
            outline.setdefault(page, []).append(_Bookmark(title, min(bookmark.level + 1, 9), y))
    return outline


def _read_metadata(pdf: Any, document: Document, pages: list[list[Run]]) -> None:
    def stated(function: Any, *key: bytes) -> str:
        buffer = (ctypes.c_ushort * 500)()
        function(pdf, *key, buffer, ctypes.sizeof(buffer))
        return bytes(buffer).decode("utf-16-le", "ignore").partition("\0")[0].strip()

    title, author = (stated(pdfium.FPDF_GetMetaText, key) for key in (b"Title", b"Author"))
    document.title, document.author = ("" if _NO_TITLE.match(x) else x for x in (title, author))
    document.language = stated(pdfium.FPDFCatalog_GetLanguage)
    if len(pages) > 1 and sum(len(run.text) for run in pages[0]) < 300:
        with closing(pdf[0]) as page:
            if _is_picture(page) or len(pages) > 20:
                with closing(page.render(_COVER_PIXELS / max(page.get_size()))) as bitmap:
                    bitmap.to_pil().save(cover := BytesIO(), "BMP")
                document.cover = cover.getvalue()


def _letters(text: str) -> str:
    return re.sub(r"[\W\d]", "", text.casefold())


def _attach_bookmarks(entries: list[_Bookmark], paragraphs: list[Paragraph]) -> list[_Bookmark]:
    """Attach each bookmark to the paragraph that has its title, or else to where it points.

    Returns the bookmarks that point below the page's text, to be tried on the next page.
    """
    left = []
    for entry in entries:
        wanted, top = _letters(entry.title)[:40], entry.y
        body = [one for one in paragraphs if not one.is_note]
        below = [one for one in body if top is None or one.lines[0].y > top - 2 * one.size]
        named = (
            one
            for one in (*below, *body)
            for words in [_letters("".join(line.text for line in one.lines[:3]))]
            if wanted and wanted in words[: len(wanted) + 12] and len(words) < len(wanted) + 60
        )
        if (found := next(named, None)) and (at := body.index(found)):
            # A line such as "Chapter 2" may come just above the title that the bookmark gives.
            over = body[at - 1]
            is_number = re.fullmatch(r"(?:\w+ )?(?:[\dIVXLC]+|[A-Z])\.?", over.lines[0].text)
            found = over if is_number and not over.entries else found
        if found := found or next(iter(below), None):
            found.entries.append((entry.title, entry.depth))
        else:
            left.append(_Bookmark(entry.title, entry.depth, None))
    return left


def _blocks(paragraphs: list[Paragraph], size: float, n_pages: int) -> Iterator[Block]:
    # Dehyphenate all paragraphs together, since a word's spelling elsewhere decides its hyphen.
    whole = "\0".join("\n".join(line.text for line in one.lines) for one in paragraphs)
    texts = [_join_lines(text) for text in dehyphenate(whole).split("\0")]
    large = {
        n
        for n, (one, text) in enumerate(zip(paragraphs, texts, strict=True))
        if one.size > 1.12 * size and len(text) < 150 and re.search(r"\w[^.,]?$|^\w+\.$", text)
    }
    large -= _authors(paragraphs, texts)
    sizes = sorted({round(paragraphs[n].size) for n in large}, reverse=True)
    rights = _copyright_notices(paragraphs, texts) - large if n_pages > 8 else set()
    for n, (paragraph, text) in enumerate(zip(paragraphs, texts, strict=True)):
        for title, depth in paragraph.entries:
            yield Block(title, depth, silent=True)
        part: Part | None = "front-matter" if n in rights or paragraph.is_imprint else None
        level = min(sizes.index(round(paragraph.size)) + 1, 9) if n in large else 0
        yield Block(text, level, part=part or ("notes" if paragraph.is_note else None))


def _authors(paragraphs: list[Paragraph], texts: list[str]) -> set[int]:
    """The indices between a paper's title and its abstract, where large text is not a heading."""
    first_page = [n for n, one in enumerate(paragraphs[:60]) if one.page == 0]
    end = next((n for n in first_page if re.match(r"(?i)abstract\b", texts[n])), 0)
    largest = max((one.size for one in paragraphs[:end]), default=0)
    return {n for n in range(end) if paragraphs[n].size < largest}


def _join_lines(text: str) -> str:
    text = text.replace("‘‘", "“").replace("’’", "”")
    text = re.sub(r"(?<=\S[–—/@])\n|\n(?=—\w)", "", text)
    lines = re.sub(r"(?<=[,:;])\t", " ", text).replace("\t", ", ").split("\n")
    return "".join(
        separator_between(before, line) + line
        for before, line in zip(["", *lines], lines, strict=False)
    )


def _copyright_notices(paragraphs: list[Paragraph], texts: list[str]) -> set[int]:
    """The indices of copyright paragraphs on the five pages after the first."""
    found = set()
    for page in range(1, 6):
        indices = [n for n, paragraph in enumerate(paragraphs) if paragraph.page == page]
        found |= {indices[at] for at in copyright_paragraphs([texts[n] for n in indices])}
    return found
