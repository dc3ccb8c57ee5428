"""HTML files and saved web pages, of which only the article is read."""

import email
import email.policy
import re
import warnings
from dataclasses import replace

from lxml.etree import _Element

from studio.documents.html import Reader, parse, roles_of
from studio.documents.structure import Block, Document
from studio.documents.styles import apply_styles
from studio.errors import BadInput
from studio.text.encoding import decode_text

_AROUND = {"nav", "aside", "footer", "dialog", "button", "label", "figcaption"}
_AROUND_ROLES = {"navigation", "banner", "contentinfo", "complementary", "dialog", "search"}
_CLUTTER = re.compile(
    r"(?:^|[-_])(?:ads?|advert\w*|share|sharing|social|cookies?|consent|newsletter|subscribe|promo"
    r"|caption|related|comments|breadcrumbs?|editsection|skip|sr-only|visually-?hidden)(?:$|[-_])"
)
_SHINGLE = 4


def read_mhtml(data: bytes, name: str) -> Document:
    """A page that a browser saved as one file, with its style sheets."""
    texts: dict[str, list[str]] = {"text/html": [], "text/css": []}
    lines = b"\n".join(line.rstrip() for line in data.splitlines())
    for part in email.message_from_bytes(lines, policy=email.policy.default).walk():
        kind, content = part.get_content_type(), part.get_payload(decode=True)
        if (
            kind in texts
            and isinstance(content, bytes)
            and not (kind == "text/html" and texts[kind])
        ):
            is_page = kind == "text/html"
            texts[kind].append(decode_text(content, name) if is_page else content.decode("latin-1"))
    if not texts["text/html"]:
        raise BadInput(f"{name} holds no web page. Save the page again.")
    return read_html(texts["text/html"][0], name, texts["text/css"])


def read_html(markup: str, name: str, sheets: list[str] | None = None) -> Document:
    root = parse(markup, name)
    stated = {
        (meta.get("name") or meta.get("property") or "").lower(): meta.get("content", "")
        for meta in root.iter("meta")
    }
    document = Document(
        title=stated.get("og:title") or " ".join(root.findtext(".//title", "").split()),
        author=stated.get("author") or stated.get("dc.creator", ""),
        language=root.get("lang") or root.get("xml:lang", ""),
    )
    sizes = _sizes(root)
    apply_styles(root, [*(sheets or ()), *(style.text or "" for style in root.iter("style"))])
    for element, size in sizes.items():
        # What hides most of a page does so only until its scripts have run.
        if size > sizes[root] / 2:
            element.set("style", "")
            element.attrib.pop("hidden", "")
    if not _is_site(root, sizes[root]):
        Reader(document).read(root)
        return document
    article = _extracted(markup)
    main = _main(root, sizes, set(_shingles(_letters(article))))
    _mark_surroundings(root, main, sizes)
    Reader(document).read(root)
    _keep_article(document, article, main.tag == "article")
    return document


def _sizes(root: _Element) -> dict[_Element, int]:
    """How much text each element holds."""
    sizes: dict[_Element, int] = {}
    for element in reversed(list(root.iter())):
        own = sum(len((x or "").strip()) for x in (element.text, *(c.tail for c in element)))
        unread = element.tag in ("script", "style", "svg", "noscript", "template")
        sizes[element] = 0 if unread else own + sum(sizes[child] for child in element)
    return sizes


def _is_site(root: _Element, size: int) -> bool:
    """A book or a report in HTML has no menus, and few links that lead out of it."""
    if next(root.iter("main", "article", "footer", "form", "button"), None) is not None:
        return True
    n_links = sum(not link.get("href", "#").startswith("#") for link in root.iter("a"))
    return n_links > 2 + size / 1500


def _extracted(markup: str) -> str:
    """Only a guide to what is kept: it has lost which figures were raised, and which marks."""
    # urllib3 warns that it cannot use a SOCKS proxy, though nothing is fetched here.
    with warnings.catch_warnings(action="ignore"):
        import trafilatura

    return trafilatura.extract(markup, include_comments=False) or ""


def _main(root: _Element, sizes: dict[_Element, int], article: set[tuple[str, ...]]) -> _Element:
    """The element that the page calls its main part, unless that is only a teaser."""
    main = root
    for wanted in ("main", "article"):
        found = [one for one in main.iter() if wanted in (one.tag, one.get("role"))]
        best = max(found, key=sizes.__getitem__, default=main)
        others = sum(sizes[one] for one in found if one.getparent() is best.getparent())
        held = article.intersection(_shingles(_letters(" ".join(map(str, best.itertext())))))
        alone = best.find(".//h1") is not None or sizes[best] > others / 2
        if alone and len(held) >= 0.4 * len(article):
            main = best
    return main


def _mark_surroundings(root: _Element, main: _Element, sizes: dict[_Element, int]) -> None:
    """What the page itself says is not its article."""
    inside = {*main.iter(), *main.iterancestors()}
    titles = {one for h1 in root.iter("h1") for one in (h1, *h1.iterancestors(), *h1.iter())}
    has_title = main.find(".//h1") is not None
    for element, size in sizes.items():
        roles = roles_of(element) | {element.get("id", "").lower()}
        around = element.tag in _AROUND or roles & _AROUND_ROLES or any(map(_CLUTTER.search, roles))
        around = around or (element.tag == "header" and main is root and element not in titles)
        outside = element not in inside and (has_title or element not in titles)
        if outside or (around and size < sizes[main] / 2 and element not in titles):
            element.set("data-part", "around")


def _keep_article(document: Document, article: str, is_marked: bool) -> None:
    """Keep the extracted stretch and its title, and any long paragraph of a marked article."""
    lines = {_letters(line) for line in article.split("\n")}
    shingles = set(_shingles(_letters(article)))

    def is_taken(block: Block) -> bool:
        own = _shingles(words := _letters(block.text))
        long = is_marked and len(block.text) > 250
        return long or words in lines or sum(one in shingles for one in own) > len(own) / 2

    blocks = document.blocks
    body = [n for n, block in enumerate(blocks) if not block.part and _letters(block.text)]
    taken = [n for n in body if is_taken(blocks[n])]
    if not (prose := [n for n in taken if not blocks[n].level]):
        return
    titles = [n for n in body if blocks[n].level == 1 and n < prose[len(prose) // 2]]
    named = [n for n in titles if blocks[n].text.casefold() in document.title.casefold()]
    title = max(named or titles[-1:], key=lambda n: len(blocks[n].text), default=None)
    kept = set(taken)
    for n in range(len(blocks)):
        block = blocks[n]
        # Within the article, a heading or a whole sentence is given the benefit of the doubt.
        likely = block.level or re.search(r"[.!?:。]\W*$", block.text) or not _letters(block.text)
        near = not kept.isdisjoint(range(n - 2, n + 3))
        stays = n == title or n in kept or (prose[0] < n < prose[-1] and likely and near)
        if not block.part and (not stays or n > prose[-1] or n < (title or 0) <= prose[0]):
            blocks[n] = replace(block, part="whole-page")
    if title is not None:
        document.title = blocks[title].text


def _letters(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W\d_⁰¹²³⁴-₎]+", text.casefold()))


def _shingles(words: tuple[str, ...]) -> list[tuple[str, ...]]:
    return [words[at : at + _SHINGLE] for at in range(len(words) - _SHINGLE + 1)]
