"""Convert HTML to blocks. Used for web pages, EPUB chapters and rendered Markdown."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

from lxml import etree
from lxml.etree import _Element

from studio.documents import italics
from studio.documents.archive import MAX_TAGS, resolve
from studio.documents.structure import Block, Document, Part, table_row
from studio.documents.styles import style_of
from studio.errors import TooLarge
from studio.text.normalise.superscripts import subscript, superscript


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = _names(
    """p div li dd dt tr td th blockquote section article aside nav header footer main figure
    figcaption caption pre hr body center address details summary dialog form button ul ol dl table
    hgroup h1 h2 h3 h4 h5 h6"""
)
_SKIPPED_TAGS = _names(
    """title script style rt rp svg template noscript iframe object audio video select textarea
    canvas del annotation annotation-xml epub:case"""
)
# Values of `epub:type` and ARIA `role`, and class names that converters use.
_FRONT_MATTER_ROLES = _names(
    """toc landmarks page-list pagelist loi lot cover titlepage halftitlepage imprint
    copyright-page colophon index other-credits pg-boilerplate"""
)
_NOTE = re.compile(r"(?:mso)?(?:foot|end|rear|side)-?notes?(?:text)?|references|reflist")
_MARK = re.compile(r"noteref|fnanchor|(?:mso)?(?:foot|end)-?note-?(?:ref(?:erence)?|anchor|link)")
_NUMBER = {
    "page number": re.compile(r"page-?(?:break|num(?:ber)?|no)|x-ebookmaker-pageno"),
    "line number": re.compile(r"l(?:ine)?[-_]?n(?:o|r|um|umber)|verse[-_]?num(?:ber)?"),
}
_NAME = re.compile(r"se:name.*|.*title.*|taxonomy|foreign.*|stage-direction")
_LABEL = re.compile(r"[\[({]?(?:(?:note |n\. ?)?\d{1,4}[a-z]?|[a-zA-Z]|[ivx]+|[*†‡§¶]+)[\])}.]?")
_DROP_CAP_ALT = re.compile(r"(?:(?i:.*(?:cap|capital|letter|initial))\W+)?([\"“‘']?[A-ZÀ-ÞА-Я])")
_MAX_LABEL_CHARS = 60


def parse(markup: str, name: str) -> _Element:
    if markup.count("<") > MAX_TAGS:
        raise TooLarge(f"{name} has over {MAX_TAGS:,} tags. Split it into parts.")
    # Browsers keep text after `</body>` and `</html>`, so drop those tags. Drop `<font>` too: old
    # pages never close it, which would exceed the nesting limit.
    markup = re.sub(r"(?i)</(?:html|body)\s*>|</?font\b[^<>]*>", "", markup)
    parser = etree.HTMLParser(
        encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True
    )
    root = etree.fromstring(f"{markup}<p>".encode(errors="replace"), parser)
    if any("depth" in error.message for error in parser.error_log):
        raise TooLarge(f"{name} has tags nested over 2,000 deep. Save it again from a browser.")
    return etree.Element("html") if root is None else root


def text_of(element: _Element, limit: int = 10_000) -> str:
    """An element's text with single spaces. It stops soon after `limit` characters."""
    text = ""
    for piece in element.itertext():
        if len(text := re.sub(r"\s+", " ", f"{text}{piece!s}")) > limit:
            break
    return text


def roles_of(element: _Element) -> frozenset[str]:
    """The words of an element's `epub:type`, `role` and `class`, without their prefixes."""
    return _roles(element.get("epub:type", ""), element.get("role", ""), element.get("class", ""))


@lru_cache(maxsize=4096)
def _roles(*given: str) -> frozenset[str]:
    words = " ".join(given).lower().split()
    return frozenset(word.removeprefix("doc-").removeprefix("z3998:") for word in words)


@lru_cache(maxsize=4096)
def _has_role(roles: frozenset[str], pattern: re.Pattern[str]) -> bool:
    return any(map(pattern.fullmatch, roles))


def _is_name(element: _Element, roles: frozenset[str]) -> bool:
    """Whether the markup says that italics are a title, a name or a foreign phrase."""
    if element.tag in ("cite", "var") or _has_role(roles, _NAME):
        return True
    foreign = element.tag != "em" and (element.get("lang") or element.get("xml:lang"))
    return bool(foreign) or next(element.iterancestors("cite"), None) is not None


@dataclass
class _OpenElement:
    """An element being parsed. Its paragraphs take every field but the text from `template`."""

    template: Block
    start: int = 0
    is_block: bool = False
    verbatim: bool = False
    # If it starts a stretch of italics: the paragraph's pieces of text, and its index in them.
    italics_from: tuple[list[str], int] | None = None
    is_italic: bool = False
    cell_starts: list[int] = field(default_factory=list)


class HtmlConverter:
    """Appends HTML pages to a document. `contents` maps anchors to table-of-contents headings."""

    def __init__(self, document: Document, contents: Mapping[str, list[Block]] | None = None):
        self._blocks, self._dropped = document.blocks, document.dropped
        self._contents = dict(contents or {})
        self._member = ""
        self._open: list[_OpenElement] = []
        # The state of the current paragraph.
        self._text: list[str] = []
        self._italics: list[tuple[int, int]] = []
        self._cites: list[str] = []
        self._inline_notes: list[Block] = []
        self._drop_cap = self._speaker = self._note = ""
        # Each footnote mark's label by its link target, and the block index after the last note.
        self._marks: dict[str, str] = {}
        self._notes_end = 0

    def read(self, root: _Element, member: str = "", part: Part | None = None) -> None:
        self._member, self._open, self._notes_end = member, [_OpenElement(Block("", part=part))], 0
        self._blocks += self._contents.pop(member, [])
        if self._contents:
            # A contents entry whose anchor is missing points to the top of its file, as in
            # e-readers.
            places = set(map(self._anchor, root.iter()))
            for place in [x for x in self._contents if x.startswith(f"{member}#")][:1]:
                self._blocks += [] if place in places else self._contents.pop(place)
        walk = etree.iterwalk(root, events=("start", "end"))
        for event, element in walk:
            if event == "end":
                self._end(element)
                self._add(element.tail)
            elif self._start(element):
                self._add(element.text)
            else:
                walk.skip_subtree()
                for inner in element.iterdescendants() if self._contents else ():
                    self._blocks += self._contents.pop(self._anchor(inner), [])
        self._flush()

    def _start(self, element: _Element) -> bool:
        """Handle a start tag. Returns False if the element's children should be skipped."""
        tag, roles, outer = element.tag, roles_of(element), self._open[-1]
        is_block = tag in _BLOCKS or ("stage-direction" in roles and bool(outer.template.speaker))
        if is_block:
            self._flush()
        if tag in ("td", "th"):
            outer.cell_starts.append(len(self._blocks))
        self._blocks += self._contents.pop(self._anchor(element), [])
        template = self._block_template(element, roles, outer.template)
        self._open.append(
            _OpenElement(template, len(self._blocks), is_block, outer.verbatim or tag == "pre")
        )
        if tag in _SKIPPED_TAGS or "backlink" in roles or self._is_mark_or_number(element, roles):
            return False
        if template.part == "notes" != outer.template.part and not is_block:
            self._inline_notes.append(replace(template, text=text_of(element).strip(), level=0))
            return False
        style = style_of(element)
        hidden = style.get("display") == "none" or style.get("visibility") == "hidden"
        hidden |= element.get("hidden", "until-found") != "until-found"
        if hidden and template.part != "notes" and tag not in ("html", "body"):
            if not template.part and len(text_of(element, 3)) > 3:
                self._dropped["hidden passage"] += 1
            return False
        slant = style.get("font-style", "italic" if tag in ("i", "em") else "")
        self._open[-1].is_italic = slant == "italic" or outer.is_italic
        if slant == "italic" and not (is_block or outer.is_italic or _is_name(element, roles)):
            self._open[-1].italics_from = self._text, len(self._text)
        return not self._is_speaker(element, roles) and self._inline(element, style)

    def _anchor(self, element: _Element) -> str:
        name = element.get("id") or (element.tag == "a" and element.get("name"))
        return f"{self._member}#{name or ''}"

    def _block_template(self, element: _Element, roles: frozenset[str], template: Block) -> Block:
        tag, place = element.tag, self._anchor(element)
        if tag in HEADINGS:
            template = replace(template, level=int(tag[1]))
        elif tag in ("td", "li") and template.level:
            template = replace(template, level=0)
        if "stage-direction" in roles:
            template = replace(template, speaker="")
        labelled = tag not in ("a", "sup") and _has_role(roles, _NOTE)
        if place in self._marks and (labelled or self._is_note(element, place, template)):
            if tag not in _BLOCKS and not labelled:
                self._note = place
                return template
            return replace(template, part="notes", note=place)
        if labelled:
            return replace(template, part="notes")
        if element.get("data-part") and template.part != "notes":
            return replace(template, part="whole-page")
        if not template.part and tag in _BLOCKS and (tag == "nav" or roles & _FRONT_MATTER_ROLES):
            # A class named "cover" or "index" may mean anything, so require `epub:type` or `role`.
            stated = f"{element.get('epub:type')} {element.get('role')}"
            if (
                tag == "nav"
                or "toc" in roles
                or any(role in stated for role in roles & _FRONT_MATTER_ROLES)
            ):
                return replace(template, part="front-matter")
        return template

    def _is_note(self, element: _Element, place: str, template: Block) -> bool:
        """Whether a mark's link target is a footnote, rather than a chapter or verse."""
        if template.level or next(element.iter("h1", "h2", "h3"), None) is not None:
            return False
        opening = (text_of(element, 9) + (element.tail or "")).lstrip("[({ \n")
        named = re.search(r"(?i)note|fn|ftn|edn|^n\d", place.rpartition("#")[2])
        leads_back = "#" in element.get("href", "") and not self._text
        listed = template.part == "notes" or element.tag in ("li", "aside") or leads_back
        return bool(listed or named or opening.startswith(self._marks[place].strip("[](){}")))

    def _is_mark_or_number(self, element: _Element, roles: frozenset[str]) -> bool:
        """Whether an element is a footnote mark, page number or line number. Counts it if so."""
        tag, style = element.tag, style_of(element)
        named = any(_has_role(roles, pattern) for pattern in (_MARK, *_NUMBER.values()))
        has_link = tag not in _BLOCKS and next(element.iter("a"), None) is not None
        if not (
            named or "float" in style or (has_link and (roles or style or tag in ("a", "sup")))
        ):
            return False
        label = text_of(element, _MAX_LABEL_CHARS).strip()
        counted = not self._open[-1].template.part
        for name, pattern in _NUMBER.items():
            in_margin = name == "line number" and style.get("float") == "right" and label.isdigit()
            if len(label) < 20 and (in_margin or _has_role(roles, pattern)):
                if counted and label:
                    self._dropped[name] += 1
                return True
        if tag in _BLOCKS or len(label) > _MAX_LABEL_CHARS:
            return False
        links = [link for link in element.iter("a") if link.get("href")]
        if tag == "a" and label.strip("\ufe0e\ufe0f") in ("↩", "↵", "^", "↑", "¶", "#"):
            return True
        high = any(
            one.tag == "sup" or style_of(one).get("vertical-align") == "super"
            for one in element.iter()
            if text_of(one, _MAX_LABEL_CHARS).strip() == label
        )
        before = "".join(self._text[-3:])
        attached = bool(before[-1:].strip()) and before[-1] not in "([“\"'-–—/§#"
        linked = bool(links and before.strip()) and all(
            _LABEL.fullmatch(text_of(link).strip()) for link in links
        )
        bare = tag == "a" and "#" in element.get("href", "") and (attached or label[:1] in "[{")
        if not (_has_role(roles, _MARK) or (linked and (high or bare))):
            return False
        for link in links:
            self._marks[place := resolve(self._member, link.get("href", ""))] = label
            self._cites.append(place)
        if counted:
            self._dropped["note mark"] += 1
        self._notes_end = 0
        return True

    def _is_speaker(self, element: _Element, roles: frozenset[str]) -> bool:
        """Whether an element names a speaker in a play. Records the name if so."""
        in_cell = element.tag in ("td", "th")
        if self._text or not (roles & {"speaker", "character"} or (in_cell and "persona" in roles)):
            return False
        name = " ".join(text_of(element, _MAX_LABEL_CHARS).replace(":", " ").split()).rstrip(".")
        if not name[:1].isalpha() or len(name) > 40:
            return False
        if in_cell:
            self._open[-2].template = replace(self._open[-2].template, speaker=name)
        else:
            self._speaker = name
        return True

    def _inline(self, element: _Element, style: dict[str, str]) -> bool:
        """Handle line breaks, images, superscripts and subscripts. False skips the children."""
        tag, shift = element.tag, style.get("vertical-align")
        parent, previous = element.getparent(), element.getprevious()
        if previous is not None and parent is not None and parent.tag in ("msup", "msub", "mfrac"):
            shift = {"msup": "super", "msub": "sub"}.get(parent.tag)
            self._add("" if shift else "/")
        if tag == "br" and self._text:
            self._text.append("\n")
        elif tag == "break":
            self._text.append(f'<break time="{element.get("time", "1s")}"/>')
        elif tag == "img" and self._open[-1].template.level and not self._text:
            self._drop_cap = f"{element.get('alt', '')}\n"
        elif tag == "img" and (initial := _DROP_CAP_ALT.fullmatch(element.get("alt", "").strip())):
            self._drop_cap = "" if self._text else initial[1]
        elif tag in ("sup", "sub") or (shift in ("super", "sub") and tag not in _BLOCKS):
            if len(text := text_of(element, _MAX_LABEL_CHARS)) > _MAX_LABEL_CHARS:
                return True
            before = "".join(self._text[-3:])
            new = subscript(text) if "sub" in (tag, shift) else superscript(text, before)
            if text.strip() and not new.strip() and not self._open[-1].template.part:
                self._dropped["note mark"] += 1
            self._add(new)
            return False
        return True

    def _end(self, element: _Element) -> None:
        if self._open[-1].is_block:
            self._flush()
        ended = self._open.pop()
        if ended.italics_from and ended.italics_from[0] is self._text:
            self._italics.append((ended.italics_from[1], len(self._text)))
        if starts := ended.cell_starts:
            spans = zip(starts, [*starts[1:], None], strict=True)
            self._blocks[starts[0] :] = table_row([self._blocks[a:b] for a, b in spans])
        elif element.tag == "hgroup":
            # Demote the subtitle, so that only the main heading can start a chapter.
            group = self._blocks[ended.start :]
            self._blocks[ended.start :] = [
                replace(b, level=7) if n and not b.silent and not group[n - 1].silent else b
                for n, b in enumerate(group)
            ]

    def _add(self, text: str | None) -> None:
        if text and (self._text or text.strip() or (self._drop_cap and text == " ")):
            self._text.append(text if self._open[-1].verbatim else re.sub(r"\s+", " ", text))

    def _flush(self) -> None:
        """End the current paragraph, and append it and its inline notes to the document."""
        if not (self._text or self._drop_cap):
            return
        template, initial = self._open[-1].template, self._drop_cap
        for start, end in () if template.level else self._italics:
            if start < end:
                self._text[start] = italics.START + self._text[start]
                self._text[end - 1] += italics.END
        text, self._text, self._italics = italics.with_emphasis("".join(self._text)), [], []
        if initial.endswith("\n"):
            # The heading is an image or starts with one, so its alt text is used.
            initial, self._drop_cap = initial.strip(), ""
            text = text or initial
        if not text.strip():
            return
        word = text.split()[0]
        if len(initial) < 3 and not word.startswith(initial) and not word.istitle():
            text = initial + text
        if self._note:
            template = replace(template, part="notes", note=self._note)
        if template.note and self._notes_end:
            # Paragraphs between two notes continue the first note.
            first, *between = self._blocks[self._notes_end - 1 :] or [template]
            if len(between) < 10 and not any(block.level for block in between):
                more = (replace(block, part="notes", note=first.note) for block in between)
                self._blocks[self._notes_end :] = more
        if self._speaker and not template.level:
            template, text = replace(template, speaker=self._speaker), text.lstrip(".: ")
        for paragraph in re.split(r"\n\s*\n", text) if not template.level else [text]:
            lines = (" ".join(line.split()) for line in paragraph.split("\n"))
            if paragraph := "\n".join(filter(None, lines)):
                self._blocks.append(replace(template, text=paragraph, cites=tuple(self._cites)))
        self._blocks += self._inline_notes
        self._notes_end = len(self._blocks) if template.note else self._notes_end
        self._cites, self._inline_notes = [], []
        self._drop_cap = self._speaker = self._note = ""
