"""`search`: find what was said in the stored transcripts."""

from dataclasses import asdict
from itertools import groupby
from typing import Annotated

import typer

from studio.cli.common import AsJson, forwardable, open_studio, print_json, tell
from studio.errors import BadInput


def register(app: typer.Typer) -> None:
    app.command()(search)


@forwardable
def search(
    words: Annotated[list[str], typer.Argument(metavar="WORDS...", help="All on one line.")],
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="The most lines to show.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Find lines in the Library's transcripts, with their speakers and times."""
    from studio.text.transcript.notes import one_line, short_clock

    if not (query := " ".join(words).strip()):
        raise BadInput("Give one or more words to search for.")
    with open_studio() as studio:
        found = studio.library.search.lines(query, limit + 1)
    hits = found[:limit]
    if as_json:
        print_json([asdict(hit) for hit in hits])
    else:
        for (transcript, title), lines in groupby(hits, lambda hit: (hit.transcript, hit.title)):
            print(f"{one_line(title)} ({transcript})")
            for hit in lines:
                said = f"{hit.speaker}: {hit.text}" if hit.speaker else hit.text
                print(f"{short_clock(hit.start_s):>9}  {one_line(said)}")
        if not hits:
            tell("No line of a stored transcript has all of those words.")
    if len(found) > limit:
        tell(f"These are the first {limit:,} lines. Raise --limit to see more.")
