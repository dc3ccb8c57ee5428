"""One whole text answer from a chat model or server, for tasks that are not conversations."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from studio.catalog.cards import Card
from studio.context import Context, Notice
from studio.engines.base import Call
from studio.engines.protocols.chat import AudioChatEngine, ChatEngine, ChatRequest, TextDelta
from studio.models.facade import Models
from studio.tasks.converse.route import Route
from studio.tasks.read_ahead import ReadAhead

# A server on a CPU may take minutes to read a long prompt, and sends nothing meanwhile.
_TIMEOUT_S = 600.0


class Completion(NamedTuple):
    text: str
    # It reached the request's limit on tokens.
    cut: bool


def complete(models: Models, route: Route, request: ChatRequest, context: Context) -> Completion:
    """The model's notices are dropped, since they are about a request that the user never saw."""
    chat_model, quiet = route.chat_model, Context(parent=context)
    if isinstance(chat_model, Card):
        method = AudioChatEngine.understand if route.accepts_audio else ChatEngine.chat
        with models.call(chat_model, method, request, context=quiet) as stream:
            return _collected(stream, quiet)
    # It is read in another thread, so that stopping does not wait for the first token.
    outputs = replace(chat_model, timeout_s=_TIMEOUT_S).chat(request, Call())
    return _collected(ReadAhead(outputs, quiet, 64), quiet)


def _collected(outputs: Iterable[TextDelta | Notice], context: Context) -> Completion:
    parts = []
    for output in outputs:
        if isinstance(output, TextDelta):
            parts.append(output.text)
        else:
            context.notify(output)
    # Some servers include a reasoning model's <think> block, which may have been cut off.
    text = "".join(parts).rpartition("</think>")[2].partition("<think>")[0]
    return Completion(text, any(notice.code == "answer_cut" for notice in context.notices))
