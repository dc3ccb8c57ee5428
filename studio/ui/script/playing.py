"""The routes with which the page plays a chapter."""

import re
from collections import OrderedDict
from typing import Annotated

from fastapi import Header, Response
from pydantic import NonNegativeInt

from studio.errors import NotFound
from studio.library.store import new_id
from studio.tasks.projects.playlist import Playlist
from studio.ui.page import Page
from studio.ui.script.views import View

# A playlist is fixed, so that new takes do not change a file that is playing. If one has been
# dropped, the page asks for another.
_KEPT_PLAYLISTS = 100
_PART_BYTES = 2**20
_RANGE = re.compile(r"bytes=(\d{1,12})-(\d{0,12})")


def answer_playing(page: Page) -> None:
    projects = page.studio.library.projects
    playlists: OrderedDict[str, Playlist] = OrderedDict()

    def playlist(project: str, first: NonNegativeInt, end: NonNegativeInt) -> View:
        """The lines from `first` up to `end`, as they are now."""
        rows, _ = projects.page(project, first, max(0, end - first))
        playlists[key := new_id()] = made = Playlist(projects.takes, rows)
        if len(playlists) > _KEPT_PLAYLISTS:
            playlists.popitem(last=False)
        times = [
            {
                "key": line_id,
                "start": placed.start_s,
                "onset": placed.at(placed.take.onset_s),
                "offset": placed.at(placed.take.offset_s),
                "end": placed.end_s,
            }
            for line_id, placed in made.lines.items()
        ]
        url = f"{page.router.prefix}/script/audio/{key}" if made.seconds else ""
        return {"url": url, "seconds": made.seconds, "times": times}

    @page.router.get("/script/audio/{key}")
    def audio(key: str, range: Annotated[str, Header()] = "") -> Response:
        """Always one part of the file. A browser's player asks for the next as it needs it."""
        if (found := playlists.get(key)) is None:
            raise NotFound("That audio is out of date. Click a sentence, and press Play again.")
        first, last = wanted.groups() if (wanted := _RANGE.fullmatch(range)) else ("0", "")
        start = int(first)
        end = min(start + _PART_BYTES, found.n_bytes, int(last or found.n_bytes) + 1)
        if start >= end:
            return Response(status_code=416, headers={"Content-Range": f"bytes */{found.n_bytes}"})
        headers = {
            "Accept-Ranges": "bytes",
            "Content-Range": f"bytes {start}-{end - 1}/{found.n_bytes}",
        }
        return Response(found.read(start, end), 206, headers, "audio/wav")

    page.answer("script", playlist)
