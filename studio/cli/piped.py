"""Standard input as text, for speaking it while it arrives."""

import codecs
import queue
import time
from collections.abc import Iterable, Iterator
from itertools import chain

from studio.cli.common import decoded_input
from studio.cli.terminal import terminal
from studio.errors import BadInput
from studio.tasks.read_ahead import ReadAhead

# Input that ends this soon after it starts, as from `echo` or `cat`, is one whole text.
_AT_ONCE_S, _AT_ONCE_BYTES = 0.05, 10**6


def text_or_stream() -> str | Iterator[str]:
    """Wait for the input to start. A whole text keeps its paragraphs, and may have any encoding."""
    blocks = ReadAhead(iter(terminal().read, b""), terminal().context, 16)
    data = next(blocks, b"")
    deadline = time.monotonic() + _AT_ONCE_S
    try:
        while len(data) < _AT_ONCE_BYTES:
            data += blocks.get(deadline - time.monotonic())
    except StopIteration:
        return decoded_input(data)
    except queue.Empty:
        pass
    return _decoded(chain([data], blocks))


def _decoded(blocks: Iterable[bytes]) -> Iterator[str]:
    try:
        yield from codecs.iterdecode(blocks, "utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(
            "Text that is piped in gradually must be UTF-8. Set the other program to write that, "
            "or save the text and use -f."
        ) from None
