"""Read a Word DOCX file, as if all tracked changes were accepted."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

from studio.documents import italics
from studio.documents.archive import Archive, resolve
from studio.documents.structure import Block, Document, Part, table_row
from studio.text.normalise.superscripts import subscript, superscript

_SPECIAL_CHARACTERS = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_SKIPPED_TAGS = ("p", "pPr", "del", "moveFrom", "rt", "Fallback")
_ON = ("on", "1", "true")


def main_member(archive: Archive) -> str:
    """The member that holds a Word file's text, or "" if the archive is not a Word file."""
    links = archive.optional_xml("_rels/.rels")
    named = (resolve("", link.get("Target", "").lstrip("/")) for link in links)
    candidates = (x for x in (*named, "word/document.xml") if x.startswith("word/"))
    return next((member for member in candidates if member in archive.members), "")


def read_docx(archive: Archive, member: str) -> Document:
    reader = _DocxParser(archive)
    document = reader.document
    document.blocks = list(reader.blocks(archive.xml(member)))
    core = archive.optional_xml("docProps/core.xml")
    levels = [block.level for block in document.blocks if block.level]
    if len(levels) > 2 and 0 < document.blocks[0].level < min(levels[1:]):
        document.title = document.title or document.blocks[0].text
    document.title = document.title or core.findtext("title", "").strip()
    document.author = document.author or core.findtext("creator", "").strip()
    document.language = max(reader.languages, key=reader.languages.__getitem__, default="")
    document.language = document.language or core.findtext("language", "")
    return document


def _value(element: Element, path: str) -> str:
    found = element.find(path)
    return "" if found is None else found.get("val", "on")


class _DocxParser:
    def __init__(self, archive: Archive) -> None:
        self.document = Document()
        # How many characters are marked as being in each language.
        self.languages = Counter[str]()
        styles = archive.optional_xml("word/styles.xml")
        self._styles = {style.get("styleId"): style for style in styles.iter("style")}
        self._language = _value(styles, "docDefaults/rPrDefault/rPr/lang")
        self._notes = {
            (f"{kind}Reference", note.get("id")): note
            for kind in ("footnote", "endnote")
            for note in archive.optional_xml(f"word/{kind}s.xml").iter(kind)
        }
        self._cited: list[Element] = []
        self._drop_cap = ""

    def blocks(self, element: Element, part: Part | None = None) -> Iterator[Block]:
        for child in element:
            if child.tag == "tr":
                cells = [list(self.blocks(cell, part)) for cell in child if cell.tag != "trPr"]
                notes = [block for cell in cells for block in cell if block.part != part]
                yield from table_row([[b for b in cell if b.part == part] for cell in cells])
                yield from notes
            # A text box is stored twice, the second time as a fallback.
            elif child.tag not in ("Fallback", "del", "moveFrom"):
                if child.tag == "p":
                    yield from self._paragraph(child, part)
                listed = "Contents" in _value(child, "sdtPr/docPartObj/docPartGallery")
                yield from self.blocks(child, "front-matter" if listed else part)

    def _paragraph(self, paragraph: Element, part: Part | None) -> Iterator[Block]:
        style_id = _value(paragraph, "pPr/pStyle")
        # Word localises style ids, but style names are always in English.
        names = [_value(style, "name").lower() for style in self._style_chain(style_id)]
        names = names or [style_id.lower()]
        parts = [self._drop_cap]
        self._collect_text(paragraph, style_id, parts)
        text, self._drop_cap = "".join(parts), ""
        frame = paragraph.find("pPr/framePr")
        if frame is not None and frame.get("dropCap") in ("drop", "margin"):
            self._drop_cap = italics.unmarked(text)
            return
        levels = [int(m[1]) for name in names if (m := re.fullmatch(r"heading ?([1-9])", name))]
        outline = self._property(paragraph, style_id, "pPr/outlineLvl")
        levels += [int(outline) + 1] if re.fullmatch("[0-8]", outline) and len(text) < 200 else []
        is_title = levels or names[0] in ("title", "author")
        text = italics.unmarked(text) if is_title else italics.with_emphasis(text)
        text = "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))
        if re.match(r"toc ?(?:\d|heading)|index ?\d|table of figures", names[0]):
            part = "front-matter"
        elif names[0] == "title":
            self.document.title, levels = self.document.title or text, []
        elif names[0] == "author":
            self.document.author = ", ".join(filter(None, (self.document.author, text)))
        if text:
            yield Block(text, levels[0] if levels and part != "notes" else 0, part=part)
        cited, self._cited = self._cited, []
        for note in cited:
            key = f"{note.tag} {note.get('id')}"
            yield from (replace(block, note=key) for block in self.blocks(note, "notes"))

    def _collect_text(self, element: Element, style_id: str, parts: list[str]) -> None:
        for child in element:
            if child.tag in _SKIPPED_TAGS:
                continue
            if (note := self._notes.pop((child.tag, child.get("id")), None)) is not None:
                self._cited.append(note)
            inner: list[str] = [
                (child.text or "") if child.tag == "t" else _SPECIAL_CHARACTERS.get(child.tag, "")
            ]
            self._collect_text(child, style_id, inner)
            if text := "".join(inner):
                parts.append(self._styled(child, style_id, text, parts))

    def _styled(self, element: Element, style_id: str, text: str, before: list[str]) -> str:
        shift = {"sup": "superscript", "sub": "subscript"}.get(element.tag, "")
        if element.tag == "den":
            return f"/{text}"
        if element.tag == "r":
            own = _value(element, "rPr/rStyle")
            if self._property(element, own, "rPr/vanish") in _ON:
                if text.strip():
                    self.document.dropped["hidden passage"] += 1
                return ""
            # The text of this run is a custom footnote mark, not part of the sentence.
            if any(child.get("customMarkFollows") in _ON for child in element):
                return ""
            shift = self._property(element, own, "rPr/vertAlign")
            language = self._property(element, own or style_id, "rPr/lang")
            self.languages[language if len(language) > 2 else self._language] += len(text)
            if shift in ("", "baseline") and self._is_italic(element, own):
                return f"{italics.START}{text}{italics.END}"
        if shift == "superscript":
            # In an equation the base is in another element, so "x" stands in for it.
            base = "x" if element.tag == "sup" else ""
            return superscript(text, italics.unmarked("".join(before[-3:])) or base)
        return subscript(text) if shift == "subscript" else text

    def _is_italic(self, run: Element, style_id: str) -> bool:
        if self._property(run, style_id, "rPr/i") not in _ON:
            return False
        return not any(
            "title" in _value(one, "name").lower() for one in self._style_chain(style_id)
        )

    def _style_chain(self, style_id: str) -> Iterator[Element]:
        """A style, followed by the styles that it inherits from."""
        for _ in range(10):
            if (style := self._styles.get(style_id)) is None:
                return
            yield style
            style_id = _value(style, "basedOn")

    def _property(self, element: Element, style_id: str, path: str) -> str:
        values = (_value(one, path) for one in (element, *self._style_chain(style_id)))
        return next(filter(None, values), "")
