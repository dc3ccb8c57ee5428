"""The CSS that affects reading: hidden text, italics, superscripts, subscripts and margin notes."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import cssselect2
import tinycss2
from lxml.etree import _Element

_PROPERTIES = ("display", "visibility", "vertical-align", "float", "font-style")
_RELEVANT = re.compile(
    r"display:none|visibility:hidden|vertical-align:(?:super|sub)|float:right|font-style:italic"
)


def apply_styles(root: _Element, sheets: Iterable[str]) -> None:
    """Copy the matching style sheet declarations into each element's `style` attribute."""
    if (matcher := _matcher(tuple(sheets))) is None:
        return
    for wrapper in cssselect2.ElementWrapper.from_html_root(root).iter_subtree():
        if found := [
            declarations for *_, pseudo, declarations in matcher.match(wrapper) if not pseudo
        ]:
            element = wrapper.etree_element
            element.set("style", ";".join([*found, element.get("style", "")]))


def style_of(element: _Element) -> dict[str, str]:
    style = element.get("style")
    return dict(re.findall(r"([\w-]+)\s*:\s*([\w-]+)", style.lower())) if style else {}


@lru_cache(maxsize=1)
def _matcher(sheets: tuple[str, ...]) -> Any:
    rules = [rule for sheet in sheets for rule in _rules(tinycss2.parse_stylesheet(sheet), False)]
    if not any(_RELEVANT.search(declarations) for _, declarations in rules):
        return None
    matcher = cssselect2.Matcher()
    for prelude, declarations in rules:
        try:
            for selector in cssselect2.compile_selector_list(prelude):
                matcher.add_selector(selector, declarations)
        except cssselect2.SelectorError:
            continue  # As a browser does.
    return matcher


def _rules(nodes: Iterable[Any], conditional: bool) -> Iterator[tuple[Any, str]]:
    """Yield selectors and their declarations. A media query may show text, but never hide it."""
    for node in nodes:
        if node.type == "at-rule" and node.lower_at_keyword == "media" and not conditional:
            yield from _rules(tinycss2.parse_rule_list(node.content or []), True)
        elif node.type == "qualified-rule":
            declarations = ";".join(
                f"{one.lower_name}:{value}"
                for one in tinycss2.parse_blocks_contents(node.content)
                if one.type == "declaration" and one.lower_name in _PROPERTIES
                for value in [token.lower_value for token in one.value if token.type == "ident"][:1]
            )
            if declarations and not (conditional and _RELEVANT.search(declarations)):
                yield node.prelude, declarations
