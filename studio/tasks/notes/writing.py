"""Asking a model about each part of a transcript, and keeping what the transcript supports."""

from collections.abc import Sequence
from dataclasses import replace

from studio.catalog.cards import Card
from studio.context import Context
from studio.engines.protocols.chat import ChatRequest, Turn
from studio.errors import BadInput, ModelUnavailable, TooLarge
from studio.models.facade import Models
from studio.tasks.converse.completion import complete
from studio.tasks.converse.route import Route
from studio.tasks.notes import prompts
from studio.tasks.notes.evidence import Evidence
from studio.tasks.notes.prompts import Claim
from studio.text.search_terms import terms
from studio.text.transcript.notes import HEADINGS, MeetingNotes, NoteItem, SourceLine, one_line

MAX_QUESTION_CHARS = 500
# About 25 hours of speech.
MAX_TRANSCRIPT_CHARS = 1_500_000
# A reasoning model may use up the usual limit before it starts to answer.
_REASONING_TOKENS = 8000
# If this many parts in a row get no usable answer, the model is not up to it.
_GIVE_UP_AFTER = 3


def checked_question(question: str) -> str:
    """Empty asks for the notes."""
    if len(asked := one_line(question)) > MAX_QUESTION_CHARS:
        raise TooLarge(f"A question can have at most {MAX_QUESTION_CHARS} characters. Shorten it.")
    if question and not terms(asked):
        raise BadInput("The question has no words. Type one about the transcript.")
    return asked


def check_lines(title: str, lines: Sequence[SourceLine]) -> None:
    if sum(len(line.text) for line in lines) > MAX_TRANSCRIPT_CHARS:
        limit = f"{MAX_TRANSCRIPT_CHARS:,} characters"
        raise TooLarge(f"{title} is over the limit of {limit} for notes. Split it into parts.")
    if not any(terms(line.text) for line in lines):
        raise BadInput(f"{title} has no words to take notes on.")


class Writer:
    """Writes one set of notes, or one answer."""

    def __init__(
        self, models: Models, route: Route, lines: Sequence[SourceLine], context: Context
    ) -> None:
        self._models, self._route, self._context = models, route, context
        self._rows = prompts.rows_of(lines)
        self._parts, self._evidence = prompts.split(self._rows), Evidence(self._rows)
        self._max_tokens = prompts.ANSWER_TOKENS

    def write(self, title: str, question: str) -> MeetingNotes:
        items: list[NoteItem] = []
        gaps: list[tuple[int, int]] = []
        kinds = ("answer",) if question else tuple(HEADINGS)
        dropped = useless = 0
        for number, part in enumerate(self._parts):
            self._report(number, question)
            given, cut = self._ask(prompts.about_part(part, question))
            claims = [claim for claim in dict.fromkeys(given or ()) if claim.kind in kinds]
            kept = [item for c in claims if (item := self._evidence.supported(c, [part.rows]))]
            dropped += len(claims) - len(kept)
            # A part with nothing to note is fine, but one with only invented notes is not.
            failed = given is None or (bool(given) and not (claims if question else kept))
            useless = useless + 1 if failed else 0
            if useless == min(_GIVE_UP_AFTER, len(self._parts)) and not items:
                raise self._unusable()
            if failed or cut:
                gaps.append((self._rows[part.rows[0]].line, self._rows[part.rows[-1]].line))
            items += _new(kept, items)
        if len(self._parts) > 1 and not question:
            points = self._condensed([item for item in items if item.kind == "summary"])
            items = [*points, *(item for item in items if item.kind != "summary")]
        items.sort(key=lambda item: (kinds.index(item.kind), item.line))
        return MeetingNotes(title, question, self._name(), tuple(items), dropped, tuple(gaps))

    def _condensed(self, points: list[NoteItem]) -> list[NoteItem]:
        """Merge the parts' summaries. Points that the model fails to merge stay as they are."""
        while len(points) > prompts.SUMMARY_POINTS:
            self._context.report(len(self._parts) / (len(self._parts) + 1), "Writing the summary")
            merged = [point for batch in prompts.batches(points) for point in self._merged(batch)]
            if len(merged) >= len(points):
                break
            points = merged
        return points

    def _merged(self, points: list[NoteItem]) -> list[NoteItem]:
        if len(points) <= prompts.SUMMARY_POINTS:
            return points
        claims, cut = self._ask((Turn("user", prompts.about_points(points)),))
        within = [self._evidence.rows_of(point) for point in points]
        found = [self._evidence.supported(replace(c, kind="summary"), within) for c in claims or ()]
        kept = _new([item for item in found if item], [])
        return points if cut or not kept or 2 * len(kept) < len(found) else kept

    def _ask(self, turns: tuple[Turn, ...]) -> tuple[list[Claim] | None, bool]:
        """The model's claims, and whether its answer was cut short."""
        options = {"temperature": 0.0}
        request = ChatRequest(turns, prompts.SYSTEM, self._max_tokens, 0, options=options)
        answer = complete(self._models, self._route, request, self._context)
        if answer.cut and not answer.text.strip() and self._max_tokens < _REASONING_TOKENS:
            self._max_tokens = _REASONING_TOKENS
            return self._ask(turns)
        return prompts.read_claims(answer.text), answer.cut

    def _report(self, number: int, question: str) -> None:
        doing, count = "Looking for the answer" if question else "Writing notes", len(self._parts)
        message = f"{doing}: part {number + 1} of {count}" if count > 1 else doing
        self._context.report(number / (count if question else count + 1), message)

    def _name(self) -> str:
        model = self._route.chat_model
        return model.name if isinstance(model, Card) else model.model or "your chat server"

    def _unusable(self) -> ModelUnavailable:
        return ModelUnavailable(
            f"{self._route.name} wrote nothing that quotes the transcript. Use a larger model, "
            "through the chat server on the System tab."
        )


def _new(items: Sequence[NoteItem], earlier: Sequence[NoteItem]) -> list[NoteItem]:
    """Without repeats, and without what an earlier part already took from the same line."""
    seen_lines = {(item.kind, item.line, item.quote, item.owner) for item in earlier}
    seen = {(item.kind, item.owner, item.due, *terms(item.text)) for item in earlier}
    found = []
    for item in items:
        said = (item.kind, item.owner, item.due, *terms(item.text))
        cited = (item.kind, item.line, item.quote, item.owner)
        if said not in seen and cited not in seen_lines:
            seen.add(said)
            found.append(item)
    return found
