"""Read EPUB 2 and 3."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from studio.documents.archive import Archive, resolve
from studio.documents.copyright import boilerplate_share
from studio.documents.headings import follow_contents
from studio.documents.html import HtmlConverter, parse, roles_of, text_of
from studio.documents.structure import Block, Document, Part
from studio.documents.styles import apply_styles
from studio.errors import BadInput

# Front matter types in an EPUB 2 guide. A page longer than its limit here is read anyway.
_GUIDE_MAX_CHARS = {"cover": 300, "title-page": 1000, "copyright-page": 4000, "colophon": 4000}


def read_epub(archive: Archive, check: Callable[[], None]) -> Document:
    root = archive.xml("META-INF/container.xml").find(".//rootfile")
    base = "" if root is None else root.get("full-path", "")
    package = archive.xml(base)
    items = {item.get("id"): item for item in package.iter("item")}
    members = {item: resolve(base, item.get("href", "")) for item in items.values()}
    guide = {
        resolve(base, one.get("href", "")): _GUIDE_MAX_CHARS.get(one.get("type", ""), 0)
        for one in package.iter("reference")
    }
    document = Document(
        title=(package.findtext(".//title") or "").strip(),
        author=", ".join(_authors(package)),
        language=package.findtext(".//language") or "",
    )
    encrypted, sheet = _encrypted_members(archive), cache(archive.text)
    reader = HtmlConverter(document, _contents(archive, members))
    for reference in package.iter("itemref"):
        check()
        if (item := items.get(reference.get("idref"))) is None:
            continue
        if (member := members[item]) in encrypted:
            raise BadInput(f"{archive.name} is copy-protected (DRM). Use a copy without it.")
        extra = reference.get("linear") == "no" or _has_property(item, "nav")
        if "html" not in item.get("media-type", "html") or (
            extra and member not in archive.members
        ):
            if not extra:
                document.dropped["picture"] += 1
            continue
        page = parse(archive.text(member), archive.name)
        links = (resolve(member, link.get("href", "")) for link in page.iter("link"))
        sheets = [sheet(x) for x in links if x.endswith(".css") and x in archive.members]
        apply_styles(page, [*sheets, *(style.text or "" for style in page.iter("style"))])
        is_matter = _has_property(item, "nav")
        if extra or member in guide:
            text = text_of(page)
            # A page outside the reading order may be a cover, but also an appendix.
            is_matter |= len(text) < max(
                guide.get(member, 0), _GUIDE_MAX_CHARS["cover"] if extra else 0
            )
            is_matter |= extra and boilerplate_share(text) > 0.5
        part: Part | None = "front-matter" if is_matter else None
        reader.read(page, member, part)
    document.blocks = follow_contents(document.blocks)
    named = {meta.get("content") for meta in package.iter("meta") if meta.get("name") == "cover"}
    covers = (
        i
        for i in members
        if _has_property(i, "cover-image") or named & {i.get("id"), i.get("href")}
    )
    document.cover = next((archive.picture(members[i]) for i in covers), b"")
    return document


def _has_property(item: Element, wanted: str) -> bool:
    return wanted in item.get("properties", "").split()


def _authors(package: Element) -> list[str]:
    """The creators, except those whose role is translator, illustrator or the like."""
    others: dict[str | None, str] = {}
    for meta in package.iter("meta"):
        if meta.get("property") == "role" and others.get(meta.get("refines")) != "aut":
            others[meta.get("refines")] = (meta.text or "").strip()
    creators = [one for one in package.iter("creator") if (one.text or "").strip()]
    authors = [
        one for one in creators if others.get(f"#{one.get('id')}", one.get("role", "aut")) == "aut"
    ]
    return [(one.text or "").strip() for one in authors or creators]


def _encrypted_members(archive: Archive) -> set[str]:
    if "META-INF/encryption.xml" not in archive.members:
        return set()
    references = archive.xml("META-INF/encryption.xml").iter("CipherReference")
    return {unquote(reference.get("URI", "")) for reference in references}


def _contents(archive: Archive, members: dict[Element, str]) -> dict[str, list[Block]]:
    """The table of contents as silent headings, keyed by the member and anchor they link to."""
    present = {item: member for item, member in members.items() if member in archive.members}
    navs = (_nav(archive, member) for item, member in present.items() if _has_property(item, "nav"))
    older = (
        _ncx(archive.xml(member).find("navMap"), member, 1)
        for item, member in present.items()
        if item.get("media-type") == "application/x-dtbncx+xml"
    )
    entries = next(filter(None, map(list, (*navs, *older))), [])
    contents: dict[str, list[Block]] = {}
    files = set()
    for place, title, depth in entries:
        heading = Block(" ".join(title.split()), min(depth, 9), silent=True)
        if (file := place.partition("#")[0]) not in files:
            heading = replace(heading, opens=True)
            files.add(file)
        contents.setdefault(place, []).append(heading)
    return contents


def _nav(archive: Archive, member: str) -> Iterator[tuple[str, str, int]]:
    navs = list(parse(archive.text(member), archive.name).iter("nav"))
    for nav in sorted(navs, key=lambda nav: "toc" not in roles_of(nav))[:1]:
        for link in nav.iter("a"):
            depth = sum(1 for _ in link.iterancestors("li")) or 1
            yield resolve(member, link.get("href", "")), text_of(link), depth


def _ncx(parent: Element | None, member: str, depth: int) -> Iterator[tuple[str, str, int]]:
    for point in () if parent is None else parent.findall("navPoint"):
        for content in point.findall("content"):
            label = point.findtext("navLabel/text") or ""
            yield resolve(member, content.get("src", "")), label, depth
        yield from _ncx(point, member, depth + 1)
