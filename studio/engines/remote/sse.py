"""Read the server-sent events in which OpenAI-compatible servers stream their answers."""

from collections.abc import Iterable, Iterator

import httpx
from httpx_sse import EventSource


def event_data(blocks: Iterable[bytes]) -> Iterator[str]:
    """Each `data:` line, even from a server that omits the content type or the blank lines."""
    spaced = (block.replace(b"\n", b"\n\n") for block in blocks)
    response = httpx.Response(200, headers={"Content-Type": "text/event-stream"}, content=spaced)
    return (data for event in EventSource(response).iter_sse() if (data := event.data.strip()))
