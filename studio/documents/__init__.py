"""Read a document or pasted text into a `Script`. The format is detected from the content.

Each format's reader fills a `Document`, and imports its library only when it is needed.
"""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from io import BytesIO
from pathlib import Path, PurePath
from typing import TypedDict, Unpack, get_args

from studio.context import Context, Notice
from studio.documents import omissions
from studio.documents.archive import open_archive
from studio.documents.cover import as_jpeg
from studio.documents.cues import TIMING, read_cues
from studio.documents.docx import main_member, read_docx
from studio.documents.headings import find_headings, with_title_joined
from studio.documents.meetings import mark_turns
from studio.documents.odt import read_odt
from studio.documents.plain import read_plain
from studio.documents.refusals import refuse_binary, refuse_markup
from studio.documents.script import Chapter, Script, build_chapters
from studio.documents.structure import Document, Part, check_length
from studio.documents.subtitle_formats import as_cues, is_subtitles
from studio.errors import BadInput, TooLarge
from studio.text.encoding import decode
from studio.text.language.codes import language_code
from studio.text.language.detect import detect
from studio.text.lines import clean
from studio.text.normalise.hyphens import dehyphenate

MAX_FILE_MB = 200
MAX_HTML_MB = 50

_HTML = re.compile(
    r"(?is)\s*(?:<\?xml.{0,200}?>\s*(?:<!--.{0,2000}?-->\s*)*+<speak\b"
    r"|(?:<\?xml.{0,200}?>\s*|<!--.{0,2000}?-->\s*)*+<(?:!doctype html|html|head\b|body\b))"
)
_HTML_FRAGMENT = re.compile(
    r"(?i)\s*<(?:p|div|h[1-6]|meta|title|style|table|[ou]l|main|article|section|blockquote)[\s>]"
)
_RTF = r"\s*\{\\rtf"
_MHTML = re.compile(rb"(?is)(?=[\w-]+:)(?:(?!\n\r?\n).){0,3000}?content-type:\s*multipart/related")


@dataclass(frozen=True)
class _Options:
    language: str = ""
    usual_language: str = ""
    speakers: Collection[str] = ()
    include: Collection[Part] = ()
    context: Context = field(default_factory=Context)

    def __post_init__(self) -> None:
        if unknown := set(self.include) - set(get_args(Part)):
            choices = ", ".join(get_args(Part))
            raise BadInput(f"There is no part {min(unknown)!r} to include. Choose from: {choices}.")


class Reading(TypedDict, total=False):
    """The options of `read_document` and `read_text`."""

    language: str
    # The fallback if no language is given, stated in the file or detected.
    usual_language: str
    # Names to treat as speakers, even if the text does not look like a dialogue.
    speakers: Collection[str]
    include: Collection[Part]
    # Cancels the reading. It also gets the script's notices, some even if the reading fails.
    context: Context


def read_document(path: Path, *, name: str = "", **how: Unpack[Reading]) -> Script:
    """Read a file in any supported format. `name` is the user's name for it, as of an upload."""
    name, options = name or path.name, _Options(**how)
    try:
        if path.stat().st_size > MAX_FILE_MB * 2**20:
            raise TooLarge(f"{name} is over the limit of {MAX_FILE_MB} MB. Split it into parts.")
        with path.open("rb") as file:
            head = file.read(4096)
        if head.startswith(b"PK\x03\x04"):
            return _build_script(_read_archive(path, name, options.context.check), name, options)
        if re.match(rb"(?s)\s*%PDF-", head) or (b"%PDF-" in head and _suffix(name) == ".pdf"):
            from studio.documents.pdf import read_pdf

            return _build_script(read_pdf(path, name, options.context.check), name, options)
        refuse_binary(head, name)
        if re.match(_RTF.encode(), head.removeprefix(b"\xef\xbb\xbf")):
            from studio.documents.rtf import read_rtf

            source = path.read_bytes().removeprefix(b"\xef\xbb\xbf").decode("cp1252", "replace")
            return _build_script(read_rtf(source, name), name, options)
        if _MHTML.match(head.removeprefix(b"\xef\xbb\xbf").lstrip()):
            from studio.documents.web import read_mhtml

            return _build_script(read_mhtml(path.read_bytes(), name), name, options)
        is_html = _is_html(head.decode(errors="ignore"), name)
        # A character takes at most four bytes, so a file this large is certainly too long.
        _check_size(path.stat().st_size // (1 if is_html else 4), name, is_html)
        data = path.read_bytes()
    except OSError as error:
        raise BadInput(f"Cannot read {name}: {error.strerror or error}.") from None
    decoded = decode(data, name)
    options.context.notify(*decoded.notices(name))
    script = read_text(decoded.text, name=name, **how)
    return replace(script, notices=(*decoded.notices(name), *script.notices))


def read_text(text: str, *, name: str = "", **how: Unpack[Reading]) -> Script:
    """Read text that was pasted, or that came from the file `name`."""
    called, suffix, options = name or "The text", _suffix(name), _Options(**how)
    _check_size(len(text), called, is_html := _is_html(text, name))
    head = clean(text[:4000])
    if re.match(_RTF, head):
        from studio.documents.rtf import read_rtf

        return _build_script(read_rtf(text.lstrip("\ufeff"), called), name, options)
    cues = as_cues(clean(text), called) if is_subtitles(head) else None
    if cues is None and is_html and not re.match(r"(?i)\s*<sami\b", head):
        from studio.documents.web import read_html

        return _build_script(read_html(text, called), name, options)
    if cues is None and not re.match(r"\s*<speak\b", head):
        refuse_markup(head, called)
    opening = "\n".join(head.lstrip().split("\n")[:8])
    if cues or suffix in (".srt", ".vtt") or TIMING.search(opening) or opening.startswith("WEBVTT"):
        lines, document = read_cues(cues or clean(text), called, options.speakers)
        notices = tuple(omissions.notices(name, [], document.dropped))
        language = _stated_language(document)
        options.context.notify(*notices)
        return Script(PurePath(name).stem, [Chapter("", lines)], notices, language=language)
    text = dehyphenate(clean(re.sub("\xad[ \t]*\r?\n[ \t]*", "", text)))
    if suffix in (".md", ".markdown"):
        from studio.documents.markdown import read_markdown

        return _build_script(read_markdown(text, called), name, options)
    return _build_script(read_plain(text), name, options)


def _suffix(name: str) -> str:
    return PurePath(name).suffix.lower()


def _is_html(text: str, name: str) -> bool:
    text, suffix = text[:10_000].lstrip("\ufeff") + text[10_000:][-100:], _suffix(name)
    # Markdown may start with a tag too.
    is_fragment = _HTML_FRAGMENT.match(text) and text.rstrip().endswith(">") and suffix != ".md"
    return suffix in (".html", ".htm", ".xhtml") or bool(is_fragment or _HTML.match(text))


def _check_size(size: int, name: str, is_html: bool) -> None:
    """A web page has a larger limit, since most of it is scripts and images and not text."""
    if not is_html:
        check_length(size, name)
    elif size > MAX_HTML_MB * 2**20:
        raise TooLarge(f"{name} is over the limit of {MAX_HTML_MB} MB for a web page.")


def _read_archive(path: Path, name: str, check: Callable[[], None]) -> Document:
    from studio.documents.epub import read_epub

    with open_archive(path, name) as archive:
        if "META-INF/container.xml" in archive.members:
            document = read_epub(archive, check)
        elif member := main_member(archive):
            document = read_docx(archive, member)
        elif {"mimetype", "META-INF/manifest.xml"} <= archive.members:
            document = read_odt(archive)
        else:
            raise BadInput(
                f"{name} is an archive, but not an EPUB, DOCX or ODT. Save it as one, or as text."
            )
    document.notices += archive.notices
    return document


def _build_script(document: Document, name: str, options: _Options) -> Script:
    options.context.check()
    check_length(sum(len(block.text) for block in document.blocks), name or "The text")
    document.blocks = [replace(block, text=clean(block.text)) for block in document.blocks]
    mark_turns(document)
    omissions.mark_parts(document)
    document.blocks = find_headings(document.blocks)
    blocks, left = omissions.select_blocks(document, options.include)
    # Word files state their template's language whatever is typed, so the text is checked too.
    stated, words = _stated_language(document), " ".join(block.text for block in blocks)
    own = options.language or detect(words, stated or options.usual_language) or stated
    language = own or options.usual_language
    if not blocks and document.dropped["picture"]:
        raise BadInput(f"{name} has only images. Run OCR on it first to get its text.")
    blocks = with_title_joined(blocks, document.title)
    chapters = build_chapters(
        blocks, language, options.speakers, document.dropped, options.context.check
    )
    cover = _cover_jpeg(document)
    notices = (*omissions.notices(name, left, document.dropped), *document.notices)
    options.context.notify(*notices)
    title, author = (" ".join(clean(x).split()) for x in (document.title, document.author))
    return Script(title or PurePath(name).stem, chapters, notices, author, own, cover)


def _stated_language(document: Document) -> str:
    """The language in the file's metadata, ignoring values such as "und" and "x-default"."""
    with suppress(BadInput):
        return language_code(document.language)
    return ""


def _cover_jpeg(document: Document) -> bytes:
    try:
        return document.cover and as_jpeg(BytesIO(document.cover), "The book's cover")
    except BadInput as error:
        document.notices.append(Notice("cover_unreadable", error.message))
        return b""
