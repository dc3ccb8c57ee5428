"""EPUB and DOCX, which are zip archives of XML. Nothing is unpacked to disk."""

import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from studio.errors import BadInput, TooLarge
from studio.text.documents.html import html_blocks
from studio.text.documents.plain import text_blocks
from studio.text.documents.script import Block
from studio.text.encoding import decode_text

MAX_EXPANDED_MB = 50
MAX_MEMBERS = 10_000
MAX_TAGS = 3_000_000


def archive_blocks(path: Path, name: str) -> tuple[str, list[Block]]:
    """The title, if the file states one, and the text."""
    try:
        with zipfile.ZipFile(path) as opened:
            archive = _Archive(opened, name)
            if "META-INF/container.xml" in archive.members:
                return _epub(archive)
            if "word/document.xml" in archive.members:
                return _docx(archive)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RecursionError) as error:
        raise _damaged(name, str(error)) from None
    raise BadInput(f"{name} is an archive, but not an EPUB or a DOCX. Save it as one, or as text.")


def _damaged(name: str, cause: str) -> BadInput:
    return BadInput(f"{name} is damaged or incomplete ({cause}). Download or save it again.")


class _Archive:
    """Reads members within one budget, whatever sizes the archive claims for them."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self.name = name
        self.members = set(archive.namelist())
        self._archive = archive
        self._budget = MAX_EXPANDED_MB * 2**20
        if len(self.members) > MAX_MEMBERS:
            raise TooLarge(f"{name} holds over {MAX_MEMBERS:,} files. Split it into parts.")

    def text(self, member: str) -> str:
        if member not in self.members:
            raise _damaged(self.name, f"{member} is missing")
        info = self._archive.getinfo(member)
        if info.flag_bits & 1:
            raise BadInput(f"{self.name} has a password. Save a copy without one.")
        # Deflate is all that these formats allow, and the one method that is read in bounded steps.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise _damaged(self.name, f"{member} has an unknown compression")
        self._budget -= info.file_size
        if self._budget < 0:
            raise TooLarge(
                f"{self.name} expands to over {MAX_EXPANDED_MB} MB of text. Split it into parts."
            )
        with self._archive.open(info) as stream:
            return decode_text(stream.read(info.file_size), f"{member} in {self.name}")

    def xml(self, member: str) -> Element:
        """The parsed member, with namespaces dropped from tags and attributes."""
        text = self.text(member)
        if "<!ENTITY" in text:
            raise _damaged(self.name, f"{member} defines XML entities")
        if text.count("<") > MAX_TAGS:
            raise TooLarge(f"{self.name} has over {MAX_TAGS:,} XML tags. Split it into parts.")
        try:
            root = ElementTree.fromstring(text.lstrip())
        except ElementTree.ParseError as error:
            raise _damaged(self.name, f"{member}: {error}") from None
        local = cache(lambda name: name.rpartition("}")[2])
        for element in root.iter():
            element.tag = local(element.tag)
            # Merely reading `attrib` would give each element a dictionary of its own.
            if given := element.items():
                element.attrib = {local(name): value for name, value in given}
        return root


def _resolve(base: str, link: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(base), unquote(link.split("#")[0])))


def _epub(archive: _Archive) -> tuple[str, list[Block]]:
    root = archive.xml("META-INF/container.xml").find(".//rootfile")
    base = "" if root is None else root.get("full-path", "")
    package = archive.xml(base)
    items = {item.get("id"): item for item in package.iter("item")}
    locked, titles = _locked(archive), _contents(archive, base, list(items.values()))
    blocks: list[Block] = []
    for reference in package.iter("itemref"):
        item = items.get(reference.get("idref"))
        if item is None or reference.get("linear") == "no" or _is_nav(item):
            continue
        member = _resolve(base, item.get("href", ""))
        if member in locked:
            raise BadInput(f"{archive.name} is copy-protected (DRM). Use a copy without it.")
        if "html" not in item.get("media-type", "html"):
            continue
        page = html_blocks(archive.text(member))
        if len(titles) > 1 and member in titles:
            blocks.append(Block(titles[member], 1, silent=True))
        blocks += page
    # The table of contents decides the chapters, unless one file holds most of them.
    headings = [block.level for block in blocks if block.level and not block.silent]
    if len(titles) > 1 and headings.count(1) + headings.count(2) <= 3 * len(titles):
        blocks = [replace(b, level=b.level + 1) if b.level and not b.silent else b for b in blocks]
    else:
        blocks = [block for block in blocks if not block.silent]
    return (package.findtext(".//title") or "").strip(), blocks


def _is_nav(item: Element) -> bool:
    return "nav" in item.get("properties", "").split()


def _locked(archive: _Archive) -> set[str]:
    if "META-INF/encryption.xml" not in archive.members:
        return set()
    references = archive.xml("META-INF/encryption.xml").iter("CipherReference")
    return {unquote(reference.get("URI", "")) for reference in references}


def _contents(archive: _Archive, base: str, items: list[Element]) -> dict[str, str]:
    """The first title that the table of contents gives each file."""
    titles: dict[str, str] = {}
    for item in items:
        member = _resolve(base, item.get("href", ""))
        if member not in archive.members:
            continue
        if _is_nav(item):
            contents = archive.text(member).split("</nav>")[0]
            for link, label in re.findall(
                r"<a [^<>]*href=.([^\"']+)[^<>]*>(.{0,500}?)</a>", contents, re.S
            ):
                words = " ".join(block.text for block in html_blocks(label))
                titles.setdefault(_resolve(member, link), words)
        elif item.get("media-type") == "application/x-dtbncx+xml":
            for point in archive.xml(member).iter("navPoint"):
                for content in point.findall("content"):
                    label = point.findtext("navLabel/text") or ""
                    titles.setdefault(_resolve(member, content.get("src", "")), label)
    return titles


def _docx(archive: _Archive) -> tuple[str, list[Block]]:
    styles = {}
    if "word/styles.xml" in archive.members:
        # Style ids are translated with Word, but their names are not.
        for style in archive.xml("word/styles.xml").iter("style"):
            styles[style.get("styleId")] = _value(style, "name")
    title, blocks = "", []
    for paragraph in _paragraphs(archive.xml("word/document.xml")):
        style_id = _value(paragraph, "pPr/pStyle")
        style_name = styles.get(style_id, style_id).lower()
        text = "".join(_runs(paragraph)).strip()
        title = title or (text if style_name == "title" else "")
        if text and (heading := re.fullmatch(r"heading ?([1-9])", style_name)):
            blocks.append(Block(text, int(heading[1])))
        elif not re.match(r"toc ?\d", style_name):
            blocks += text_blocks(text)
    if len(blocks) > 1 and blocks[0] == Block(title) and (first := blocks[1]).level:
        # The title is read as part of the first chapter, and is no chapter by itself.
        blocks[:2] = replace(first, silent=True), blocks[0], Block(first.text)
    if not title and "docProps/core.xml" in archive.members:
        title = archive.xml("docProps/core.xml").findtext("title", "").strip()
    return title, blocks


def _value(element: Element, path: str) -> str:
    found = element.find(path)
    return "" if found is None else found.get("val", "on")


def _paragraphs(element: Element) -> Iterator[Element]:
    for child in element:
        if child.tag == "p":
            yield child
        # A text box is stored twice, the second time as a fallback.
        if child.tag != "Fallback":
            yield from _paragraphs(child)


def _runs(element: Element) -> Iterator[str]:
    """The text as it reads with tracked changes accepted and hidden text left out."""
    marks = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
    for child in element:
        hidden = _value(child, "rPr/vanish") in ("on", "1", "true")
        if not hidden and child.tag not in ("p", "pPr", "del", "moveFrom", "rt"):
            yield (child.text or "") if child.tag == "t" else marks.get(child.tag, "")
            yield from _runs(child)
