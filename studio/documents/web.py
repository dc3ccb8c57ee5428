"""Read HTML files and saved web pages. Of a web page, only the article is read."""

import email
import email.policy
import re
import warnings
from collections import Counter
from dataclasses import replace
from functools import lru_cache

from lxml import etree
from lxml.etree import _Element

from studio.documents.html import HEADINGS, HtmlConverter, parse, roles_of, text_of
from studio.documents.structure import Block, Document
from studio.documents.styles import apply_styles
from studio.errors import BadInput
from studio.text.encoding import decode

_BOILERPLATE_TAGS = {"nav", "aside", "footer", "dialog", "button", "label", "figcaption"}
_BOILERPLATE_ROLES = {"navigation", "banner", "contentinfo", "complementary", "dialog", "search"}
_BOILERPLATE_NAME = re.compile(
    r"(?:^|[-_])(?:ads?|advert\w*|share|sharing|social|cookies?|consent|newsletter|subscribe|promo"
    r"|caption|related|comments|breadcrumbs?|editsection|skip|sr-only|visually-?hidden)(?:$|[-_])"
)
# In a class or an id, these words may just as well name the subject of the text.
_AMBIGUOUS = re.compile(r"share|sharing|social|consent|related")
_SHINGLE_WORDS = 4
# A page with more tags than this loses its runs of empty elements. If more elements than this still
# remain, it is not given to trafilatura, which would take many seconds.
_LARGE = 50_000
# Elements that matter even with no text.
_MEANINGFUL = frozenset(("meta", "br", "break", "td", "th", "input"))


def read_mhtml(data: bytes, name: str) -> Document:
    """Read a page that a browser saved as a single file, together with its style sheets."""
    contents: dict[str, list[bytes]] = {"text/html": [], "text/css": []}
    lines = b"\n".join(line.rstrip() for line in data.splitlines())
    for part in email.message_from_bytes(lines, policy=email.policy.default).walk():
        kind, content = part.get_content_type(), part.get_payload(decode=True)
        if kind in contents and isinstance(content, bytes):
            contents[kind].append(content)
    if not contents["text/html"]:
        raise BadInput(f"{name} holds no web page. Save the page again.")
    page = decode(contents["text/html"][0], name)
    sheets = [sheet.decode("latin-1") for sheet in contents["text/css"]]
    document = read_html(page.text, name, sheets)
    document.notices += page.notices(name)
    return document


def read_html(markup: str, name: str, sheets: list[str] | None = None) -> Document:
    root = parse(markup, name)
    if markup.count("<") > _LARGE:
        n_left = _drop_empty_runs(root)
        markup = etree.tostring(root, method="html", encoding=str) if n_left < _LARGE else ""
    stated = {
        (meta.get("name") or meta.get("property") or "").lower(): meta.get("content", "")
        for meta in root.iter("meta")
    }
    document = Document(
        title=stated.get("og:title") or " ".join(root.findtext(".//title", "").split()),
        author=stated.get("author") or stated.get("dc.creator", ""),
        language=root.get("lang") or root.get("xml:lang", ""),
    )
    sizes = _text_lengths(root)
    apply_styles(root, [*(sheets or ()), *(style.text or "" for style in root.iter("style"))])
    for element, size in sizes.items():
        # A style that hides most of the page is a loading state that scripts would remove.
        if size > sizes[root] / 2:
            element.set("style", "")
            element.attrib.pop("hidden", "")
    if not _is_site(root, sizes[root]):
        HtmlConverter(document).read(root)
        return document
    article = _extract_article(markup) if markup else ""
    main = _main_element(root, sizes, set(_shingles(_words(article))))
    sections = _article_sections(root, main, sizes)
    _mark_boilerplate(root, main, sections, sizes)
    HtmlConverter(document).read(root)
    if not markup:
        return document
    # trafilatura also discards elements for one word of their id, so the sections are added back.
    parts = {part for one in sections for part in one.iter(*HEADINGS, "p", "li", "dt", "dd", "tr")}
    article = "\n".join([article, *(text_of(part) for part in sizes if part in parts)])
    _keep_article(document, article, main.tag == "article")
    return document


def _drop_empty_runs(root: _Element) -> int:
    """Of neighbouring elements with nothing to read, keep only the first with each tag.

    That keeps any paragraph break or space that they make. Returns how many elements are left.
    """
    targets = {link.get("href", "")[1:] for link in root.iter("a")} - {""}

    def is_empty(element: _Element) -> bool:
        for one in element.iter():
            if (one.text or "").strip() or (one is not element and (one.tail or "").strip()):
                return False
            if one.tag in _MEANINGFUL or (one.tag == "img" and one.get("alt")):
                return False
            if targets and (one.get("id") or one.get("name")) in targets:
                return False
        return True

    waiting, n_left = [root], 0
    while waiting:
        parent, n_left = waiting.pop(), n_left + 1
        run: dict[object, _Element] = {}
        for child in parent:
            tail, empty = child.tail or "", is_empty(child)
            if empty and not tail.strip() and (first := run.get(child.tag)) is not None:
                first.tail = first.tail or tail
                parent.remove(child)
                continue
            waiting.append(child)
            run = run | {child.tag: child} if empty and not tail.strip() else {}
    return n_left


def _text_lengths(root: _Element) -> dict[_Element, int]:
    """The number of characters of text in each element, including its descendants."""
    sizes: dict[_Element, int] = {}
    for element in reversed(list(root.iter())):
        size = len((element.text or "").strip())
        for child in element:
            size += sizes[child] + len((child.tail or "").strip())
        unread = element.tag in ("script", "style", "svg", "noscript", "template")
        sizes[element] = 0 if unread else size
    return sizes


def _is_site(root: _Element, size: int) -> bool:
    """Whether this is a page of a website. An HTML book has no menus and few external links."""
    if next(root.iter("main", "article", "footer", "form", "button"), None) is not None:
        return True
    n_links = sum(not link.get("href", "#").startswith("#") for link in root.iter("a"))
    return n_links > 2 + size / 1500


def _extract_article(markup: str) -> str:
    """The article's text according to trafilatura.

    It has lost superscripts and footnote marks, so it is only used to choose which blocks to keep.
    """
    # urllib3 warns that it cannot use a SOCKS proxy, though nothing is fetched here.
    with warnings.catch_warnings(action="ignore"):
        import trafilatura

    return trafilatura.extract(markup, include_comments=False) or ""


def _main_element(
    root: _Element, sizes: dict[_Element, int], article: set[tuple[str, ...]]
) -> _Element:
    """The `<main>` or `<article>` that holds the article, not a teaser. Otherwise the root."""
    main = root
    for wanted in ("main", "article"):
        found = [one for one in main.iter() if wanted in (one.tag, one.get("role"))]
        best = max(found, key=sizes.__getitem__, default=main)
        others = sum(sizes[one] for one in found if one.getparent() is best.getparent())
        text = " ".join(map(str, best.itertext())) if article else ""
        held = article.intersection(_shingles(_words(text)))
        alone = best.find(".//h1") is not None or sizes[best] > others / 2
        if alone and len(held) >= 0.4 * len(article):
            main = best
    return main


def _names(element: _Element) -> frozenset[str]:
    return roles_of(element) | {element.get("id", "").lower()}


def _is_prose(element: _Element, sizes: dict[_Element, int]) -> bool:
    """Whether it holds a sentence, few links and no form."""
    if next(element.iter("form", "input", "textarea"), None) is not None:
        return False
    linked = sum(sizes[link] for link in element.iter("a", "button"))
    texts = (text_of(one) for one in element.iter("p", "li", "dd", "td"))
    return linked < sizes[element] / 2 and any(re.search(r"[.!?。](?:\W|$)", x) for x in texts)


def _article_sections(root: _Element, main: _Element, sizes: dict[_Element, int]) -> set[_Element]:
    """Elements that open with a heading and hold part of the article, whatever their id or class.

    Authoring tools make ids from headings, so `id="related-work"` is no sign of clutter.
    """
    opened: dict[_Element, _Element] = {}
    for heading in main.iter(*HEADINGS):
        element = heading
        # Climb out of any wrapper that holds only the heading.
        while (parent := element.getparent()) is not None and sizes[parent] == sizes[heading]:
            element = parent
        if parent is not None and not any(map(sizes.get, element.itersiblings(preceding=True))):
            opened[parent] = heading
    series = Counter((one.getparent(), one.tag, heading.tag) for one, heading in opened.items())
    sections = set()
    for element, heading in opened.items():
        title = set(_words(text_of(heading)))
        names = [set(_words(name)) - {"sec", "section"} for name in _names(element)]
        n_title_words = max((len(name) for name in names if name <= title), default=0)
        if series[element.getparent(), element.tag, heading.tag] > 1:
            is_section = n_title_words > 0 or (element.tag == "section" and main is not root)
        else:
            # One word, as in `id="comments"`, is too little to go by.
            is_section = n_title_words > 1 and main is not root
        if is_section and element.tag not in _BOILERPLATE_TAGS and _is_prose(element, sizes):
            sections.add(element)
    return sections


@lru_cache(maxsize=4096)
def _is_boilerplate_name(name: str) -> bool:
    return name in _BOILERPLATE_ROLES or bool(_BOILERPLATE_NAME.search(name))


def _has_boilerplate_name(element: _Element, sizes: dict[_Element, int]) -> bool:
    if not any(map(_is_boilerplate_name, _names(element))):
        return False
    parent = element.getparent()
    in_heading = element.tag in HEADINGS or (parent is not None and parent.tag in HEADINGS)
    # The id of a heading is made from its words.
    names = roles_of(element) if in_heading else _names(element)
    found = [match[0] for name in names for match in _BOILERPLATE_NAME.finditer(name)]
    if found and all(map(_AMBIGUOUS.search, found)) and sizes[element] > 100:
        return not _is_prose(element, sizes)
    return bool(found or names & _BOILERPLATE_ROLES)


def _mark_boilerplate(
    root: _Element, main: _Element, sections: set[_Element], sizes: dict[_Element, int]
) -> None:
    """Set `data-part` on elements whose tag, role or name puts them outside the article."""
    inside = {*main.iter(), *main.iterancestors()}
    titles = {one for h1 in root.iter("h1") for one in (h1, *h1.iterancestors(), *h1.iter())}
    has_title = main.find(".//h1") is not None
    for element, size in sizes.items():
        named = element not in sections and _has_boilerplate_name(element, sizes)
        is_boilerplate = named or element.tag in _BOILERPLATE_TAGS
        is_boilerplate = is_boilerplate or (
            element.tag == "header" and main is root and element not in titles
        )
        outside = element not in inside and (has_title or element not in titles)
        if outside or (is_boilerplate and size < sizes[main] / 2 and element not in titles):
            element.set("data-part", "around")


def _keep_article(document: Document, article: str, is_marked: bool) -> None:
    """Mark the blocks outside the extracted article and its title as `whole-page`.

    `is_marked` means that the page has an `<article>`, whose long paragraphs are always kept.
    """
    lines = {_words(line) for line in article.split("\n")}
    shingles = set(_shingles(_words(article)))

    def is_taken(block: Block) -> bool:
        own = _shingles(words := _words(block.text))
        long = is_marked and len(block.text) > 250
        return long or words in lines or sum(one in shingles for one in own) > len(own) / 2

    blocks = document.blocks
    body = [n for n, block in enumerate(blocks) if not block.part and _words(block.text)]
    taken = [n for n in body if is_taken(blocks[n])]
    if not (prose := [n for n in taken if not blocks[n].level]):
        return
    titles = [n for n in body if blocks[n].level == 1 and n < prose[len(prose) // 2]]
    named = [n for n in titles if blocks[n].text.casefold() in document.title.casefold()]
    title = max(named or titles[-1:], key=lambda n: len(blocks[n].text), default=None)
    kept = set(taken)
    for n in range(len(blocks)):
        block = blocks[n]
        # Inside the article, keep a heading or a full sentence that the extractor missed.
        likely = block.level or re.search(r"[.!?:。]\W*$", block.text) or not _words(block.text)
        near = not kept.isdisjoint(range(n - 2, n + 3))
        stays = n == title or n in kept or (prose[0] < n < prose[-1] and likely and near)
        stays = stays or (bool(block.level) and n == prose[0] - 1)
        if not block.part and (not stays or n > prose[-1] or n < (title or 0) <= prose[0]):
            blocks[n] = replace(block, part="whole-page")
    if title is not None:
        document.title = blocks[title].text


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W\d_⁰¹²³⁴-₎]+", text.casefold()))


def _shingles(words: tuple[str, ...]) -> list[tuple[str, ...]]:
    return [words[at : at + _SHINGLE_WORDS] for at in range(len(words) - _SHINGLE_WORDS + 1)]
