"""Asking the user's chat server who speaks the lines that are unsure."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice

from studio.context import Context, Notice
from studio.documents.dialogue import paragraphs
from studio.documents.speakers import LABEL
from studio.engines.base import Call
from studio.engines.protocols.chat import ChatRequest, TextDelta, Turn
from studio.engines.remote.chat import ChatServer
from studio.errors import ModelUnavailable
from studio.library.projects import Row
from studio.tasks.converse.route import SERVER, ConverseOptions, choose_route
from studio.tasks.projects.casting import cast_voices
from studio.tasks.projects.chapters import Chapters, includes
from studio.tasks.projects.planning import plan
from studio.tasks.studio import Studio
from studio.text.dialogue.attribution import UNKNOWN
from studio.text.overrides import strip_overrides

_SYSTEM = (
    "You work out who speaks in a novel. In the passage, a number in braces comes before each "
    "speech whose speaker is wanted. Answer with one JSON object that maps each number to a name, "
    'such as {"1": "Ada"}, and nothing else. Use a name from the list of characters if the speaker '
    "is in it, and otherwise the name as the passage writes it."
)
# In characters. Both fit a context window of 4,096 tokens, with room for the answer.
_PASSAGE, _LEAD_IN = 5000, 1500
_MAX_LISTED, _MAX_TOKENS = 60, 2000
# If this many passages in a row get no usable answer, the model is not up to it.
_GIVE_UP_AFTER = 3


@dataclass(frozen=True)
class Reviewed:
    """Counts of speeches. One that changed speaker stays marked as unsure."""

    confirmed: int = 0
    changed: int = 0
    unanswered: int = 0


@dataclass(frozen=True)
class _Passage:
    text: str
    # The lines of each numbered speech, from 1.
    speeches: list[list[Row]]


def review_dialogue(
    studio: Studio, project_id: str, context: Context, chapters: Chapters = None
) -> Reviewed:
    """Each answer is stored as it comes, so stopping loses none. Other lines are never changed."""
    route = choose_route(studio, ConverseOptions(model=SERVER, speech=None), context)
    server = route.chat_model
    assert isinstance(server, ChatServer)
    projects = studio.library.projects
    rows = [x for x in projects.rows(projects.get(project_id)) if includes(chapters, x.chapter)]
    passages = [
        passage
        for _, chapter in groupby(rows, lambda row: row.chapter)
        for passage in _passages(list(chapter))
    ]
    confirmed = changed = unanswered = useless = 0
    for number, passage in enumerate(passages):
        context.report(number / len(passages), "Asking the chat server who speaks")
        cast = [name for name in projects.get(project_id).voices if name not in ("", UNKNOWN.name)]
        answers = _names(_ask(server, passage, cast, context), passage, cast)
        useless = 0 if answers else useless + 1
        if useless == min(_GIVE_UP_AFTER, len(passages)):
            raise ModelUnavailable(
                "The chat server's answers did not name the speakers. Choose a larger model in "
                "the setting STUDIO_CHAT_MODEL."
            )
        _store(studio, project_id, [(passage.speeches[at], name) for at, name in answers.items()])
        same = sum(passage.speeches[at][0].line.speaker == name for at, name in answers.items())
        confirmed, changed = confirmed + same, changed + len(answers) - same
        unanswered += len(passage.speeches) - len(answers)
    plan(studio, project_id)
    if unanswered:
        message = f"The chat server gave no usable name for {unanswered:,} of the speeches."
        context.notify(Notice("speakers_unanswered", f"{message} They keep their speakers."))
    return Reviewed(confirmed, changed, unanswered)


def _passages(rows: Sequence[Row]) -> Iterator[_Passage]:
    """One chapter's passages that have a speech in doubt, each after some of the text before it."""
    left, lead_in, text, plain = iter(rows), "", "", ""
    speeches: list[list[Row]] = []
    for lines in paragraphs([row.line for row in rows]):
        numbers: dict[str, int] = {}
        last = ""
        for row in islice(left, len(lines)):
            speaker, words = row.line.speaker, f"{strip_overrides(row.line.written)} "
            if row.line.unsure or speaker == UNKNOWN.name:
                if speaker not in numbers:
                    speeches.append([])
                    numbers[speaker] = len(speeches)
                speeches[numbers[speaker] - 1].append(row)
                text += "" if speaker == last else f"{{{numbers[speaker]}}} "
            text, plain, last = text + words, plain + words, speaker
        text, plain = f"{text}\n\n", f"{plain}\n\n"
        if len(text) > _PASSAGE:
            yield from [_Passage(lead_in + text, speeches)] if speeches else []
            lead_in, text, plain, speeches = plain[-_LEAD_IN:], "", "", []
    if speeches:
        yield _Passage(lead_in + text, speeches)


def _ask(server: ChatServer, passage: _Passage, cast: list[str], context: Context) -> str:
    guessed = {speech[0].line.speaker for speech in passage.speeches}
    listed = sorted(cast, key=lambda name: name not in guessed and name not in passage.text)
    asked = f"Characters: {'; '.join(listed[:_MAX_LISTED]) or 'none yet'}\n\n{passage.text}"
    request = ChatRequest((Turn("user", asked),), _SYSTEM, _MAX_TOKENS, 0, "", {"temperature": 0.0})
    answer = ""
    for output in server.chat(request, Call()):
        context.check()
        answer += output.text if isinstance(output, TextDelta) else ""
    return answer


def _names(answer: str, passage: _Passage, cast: Collection[str]) -> dict[int, str]:
    """By a speech's index, its speaker: one of the cast, or a name that the passage has."""
    # Models wrap JSON in prose or a code fence, and some put their reasoning first.
    found = re.search(r"\{\s*\"[^{}]*\}", answer.rpartition("</think>")[2])
    try:
        given = json.loads(found[0]) if found else {}
    except (ValueError, RecursionError):
        return {}
    known, names = {name.casefold(): name for name in cast}, {}
    for at in range(len(passage.speeches)):
        name = given.get(str(at + 1))
        name = " ".join(name.split()) if isinstance(name, str) else ""
        if name.casefold() in known:
            names[at] = known[name.casefold()]
        elif _is_new_name(name, passage.text):
            names[at] = known[name.casefold()] = name
    return names


def _is_new_name(name: str, text: str) -> bool:
    label = LABEL.fullmatch(f"{name}: ")
    if not label or label["name"] != name or name[0].islower() or name.casefold() == "narrator":
        return False
    return re.search(rf"(?<![A-Za-z]){re.escape(name)}(?![a-z])", text) is not None


def _store(studio: Studio, project_id: str, answers: list[tuple[list[Row], str]]) -> None:
    """Lines that the user has changed meanwhile are left alone."""
    projects = studio.library.projects
    with projects.planning, projects.locked(project_id) as project:
        for rows, name in answers:
            span = rows[0].position, rows[-1].position - rows[0].position + 1
            stored = {(row.id, row.line) for row in projects.page(project_id, *span)[0]}
            for row in (row for row in rows if (row.id, row.line) in stored):
                line = replace(row.line, speaker=name, unsure=name != row.line.speaker)
                projects.update_line(row.id, line)
        voices = project.voices
        if new := [name for _, name in answers if name not in voices]:
            speakers = list(dict.fromkeys([*filter(None, voices), *new]))
            voices = cast_voices(studio, voices, speakers, script=projects.script(project))
        projects.configure(replace(project, voices=voices, source=None))
        # With no plan key, the lines are planned again before anything uses their takes.
        projects.plan(project_id, "", [])
