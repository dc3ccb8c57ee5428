"""Read an OpenDocument text file, as if all tracked changes were accepted."""

from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

from studio.documents import italics
from studio.documents.archive import Archive
from studio.documents.structure import Block, Document, Part, table_row
from studio.errors import BadInput
from studio.text.normalise.superscripts import subscript, superscript

_SKIPPED_TAGS = frozenset(("tracked-changes", "annotation", "ruby-text", "title", "desc", "object"))
_INDEXES = ("table-of-content", "alphabetical-index", "illustration-index", "table-index")
_SPECIAL_CHARACTERS = {"s": " ", "tab": " ", "line-break": "\n"}


def read_odt(archive: Archive) -> Document:
    if archive.optional_xml("META-INF/manifest.xml").find(".//encryption-data") is not None:
        raise BadInput(f"{archive.name} has a password. Save a copy without one.")
    content = archive.xml("content.xml")
    if (body := content.find("body/text")) is None:
        raise BadInput(
            f"{archive.name} is an OpenDocument spreadsheet, presentation or drawing. "
            "Save it as text or PDF."
        )
    about = archive.optional_xml("meta.xml")
    document = Document(language=about.findtext(".//language", ""))
    reader = _OdtParser(document, [archive.optional_xml("styles.xml"), content])
    document.blocks = list(reader.blocks(body, None))
    document.title = document.title or about.findtext(".//title", "").strip()
    document.author = about.findtext(".//initial-creator", "").strip()
    return document


class _OdtParser:
    def __init__(self, document: Document, sheets: list[Element]) -> None:
        self._document = document
        self._styles = {one.get("name"): one for sheet in sheets for one in sheet.iter("style")}
        # The notes and text boxes of the current paragraph, which follow it.
        self._attached: list[Element] = []
        self._n_notes = 0

    def blocks(self, element: Element, part: Part | None) -> Iterator[Block]:
        for child in element:
            if child.tag in ("p", "h"):
                yield from self._paragraph(child, part)
            elif child.tag == "table-row":
                cells = [list(self.blocks(cell, part)) for cell in child]
                yield from table_row([[b for b in cell if b.part == part] for cell in cells])
                yield from (block for cell in cells for block in cell if block.part != part)
            elif child.tag not in _SKIPPED_TAGS and not self._is_hidden(child):
                yield from self.blocks(child, "front-matter" if child.tag in _INDEXES else part)

    def _paragraph(self, paragraph: Element, part: Part | None) -> Iterator[Block]:
        if self._is_hidden(paragraph):
            return
        parts: list[str] = []
        self._collect_text(paragraph, parts, italic=False)
        depth = paragraph.get("outline-level", "1") if paragraph.tag == "h" else "0"
        level = int(depth) if depth.isdecimal() and part != "notes" else 0
        is_title = any(style.get("name") == "Title" for style in self._style_chain(paragraph))
        text = "".join(parts)
        text = italics.unmarked(text) if level or is_title else italics.with_emphasis(text)
        text = "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))
        if is_title:
            self._document.title = self._document.title or text
        if text:
            yield Block(text, level, part=part)
        attached, self._attached = self._attached, []
        for one in attached:
            if one.tag == "note":
                self._n_notes += 1
                key = f"note {self._n_notes}"
                yield from (replace(block, note=key) for block in self.blocks(one, "notes"))
            else:
                yield from self.blocks(one, part)

    def _collect_text(self, element: Element, parts: list[str], italic: bool) -> None:
        def add(text: str | None) -> None:
            if text := (text or "").replace("\n", " "):
                parts.append(f"{italics.START}{text}{italics.END}" if italic else text)

        add(element.text)
        for child in element:
            position = self._property(child, "text-position").partition(" ")[0]
            if child.tag in _SPECIAL_CHARACTERS:
                parts.append(_SPECIAL_CHARACTERS[child.tag])
            elif child.tag in ("note", "frame", "custom-shape", "g"):
                self._attached.append(child)
            elif child.tag in _SKIPPED_TAGS or self._is_hidden(child):
                pass
            elif position not in ("", "0%"):
                text, before = "".join(child.itertext()), italics.unmarked("".join(parts[-3:]))
                lowered = position.startswith(("sub", "-"))
                parts.append(subscript(text) if lowered else superscript(text, before))
            else:
                slant = self._property(child, "font-style")
                self._collect_text(child, parts, slant == "italic" if slant else italic)
            add(child.tail)

    def _is_hidden(self, element: Element) -> bool:
        hidden = "none" in (element.get("display"), self._property(element, "display"))
        # A field such as a variable has `display` too, and no text.
        if hidden and any(text.strip() for text in element.itertext()):
            self._document.dropped["hidden passage"] += 1
        return hidden

    def _style_chain(self, element: Element) -> Iterator[Element]:
        """An element's style, followed by the styles that it inherits from."""
        name = element.get("style-name")
        for _ in range(10):
            if name is None or (style := self._styles.get(name)) is None:
                return
            yield style
            name = style.get("parent-style-name")

    def _property(self, element: Element, name: str) -> str:
        given = (style.find("text-properties") for style in self._style_chain(element))
        return next(filter(None, (one.get(name) for one in given if one is not None)), "")
