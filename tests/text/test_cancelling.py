"""Reading a document stops when its context is cancelled."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from studio.context import Context
from studio.documents import read_document, read_text
from studio.errors import BadInput, Cancelled
from tests.document_files import book, pdf, said

PAGE = [(60, 100, 10, "The tide came in.")]


class Watched(Context):
    """Calls `on_check` each time that the reader checks for cancellation."""

    def __init__(self, on_check):
        super().__init__()
        self._on_check = on_check

    def check(self):
        self._on_check()
        super().check()


def cancel_after(n_checks):
    allowed = iter(range(n_checks))
    context = Watched(lambda: next(allowed, None) is None and context.cancel())
    return context


def test_a_pdf_stops_between_pages_and_frees_the_lock(tmp_path):
    blank = pdf(tmp_path / "blank.pdf", [[]] * 5)
    # Read to its end, this file is refused.
    with pytest.raises(BadInput, match="no text"):
        read_document(blank)
    with pytest.raises(Cancelled):
        read_document(blank, context=cancel_after(2))
    assert said(read_document(pdf(tmp_path / "a.pdf", [PAGE]))) == ["The tide came in."]


def test_a_pdf_stops_while_it_waits_for_another(tmp_path):
    path, reading, finish = pdf(tmp_path / "a.pdf", [PAGE]), Event(), Event()

    def hold():
        reading.set()
        finish.wait(60)

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(read_document, path, context=Watched(hold))
        assert reading.wait(60)
        with pytest.raises(Cancelled):
            read_document(path, context=cancel_after(0))
        assert not first.done()
        finish.set()
        assert said(first.result()) == ["The tide came in."]


def test_an_epub_stops_between_chapters(tmp_path):
    # Read to its end, this file is refused for its last chapter.
    path = book(tmp_path / "a.epub", "<p>Out.</p>", "<p>In.</p>", "<div>" * 3000)
    with pytest.raises(BadInput, match="nested"):
        read_document(path)
    with pytest.raises(Cancelled):
        read_document(path, context=cancel_after(1))


def test_plain_text_stops_between_paragraphs():
    with pytest.raises(Cancelled):
        read_text("The tide came in.\n\n" * 10, context=cancel_after(5))
