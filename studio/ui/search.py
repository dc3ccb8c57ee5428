"""The lines that match a search, for assets/js/library/lines.js."""

from itertools import pairwise
from typing import Any

from studio.library.search import SearchHit
from studio.ui.page import Page

# A long line is shown from this many characters before its first match.
_LEAD_CHARS = 80


def answer_search(page: Page) -> None:
    def lines(query: str, limit: int) -> dict[str, Any]:
        hits = page.studio.library.search.lines(query, limit + 1, typing=True)
        return {"hits": list(map(_view, hits[:limit])), "more": len(hits) > limit}

    page.answer("search", lines)


def _view(hit: SearchHit) -> dict[str, Any]:
    """Every second one of `pieces` is a match. Offsets would not do: scripts count in UTF-16."""
    cuts = [0, *(at for span in hit.spans for at in span), len(hit.text)]
    pieces = [hit.text[start:end] for start, end in pairwise(cuts)]
    if hit.spans and len(pieces[0]) > _LEAD_CHARS:
        pieces[0] = f"…{pieces[0][-_LEAD_CHARS:]}"
    shown = ("transcript", "title", "created", "speaker", "start_s")
    return {name: getattr(hit, name) for name in shown} | {"pieces": pieces}
