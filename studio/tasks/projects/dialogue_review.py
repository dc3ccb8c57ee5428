"""Asking the user's chat server who speaks the lines that are unsure."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate, count, islice

from studio.context import Context, Notice
from studio.documents.dialogue import paragraphs
from studio.documents.script import Chapter, Line, Script
from studio.documents.speakers import LABEL
from studio.engines.base import Call
from studio.engines.protocols.chat import ChatRequest, TextDelta, Turn
from studio.engines.remote.chat import ChatServer
from studio.errors import ModelUnavailable, NotFound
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
    # The lines of each numbered speech, by their position in the script.
    speeches: list[list[int]]
    guessed: frozenset[str]


# By position in the script, the lines as they are after an answer.
_Answered = dict[int, Line]


def review_dialogue(
    studio: Studio, project_id: str, context: Context, chapters: Chapters = None
) -> Reviewed:
    """Each answer is stored as it comes, so stopping loses none. Other lines are never changed."""
    projects = studio.library.projects
    with projects.editing:
        project = projects.get(project_id)
        script, rows = projects.script(project), list(projects.rows(project))

    def store(lines: _Answered) -> None:
        _store(studio, project_id, [(rows[at], line) for at, line in lines.items()])

    done = _review(studio, script, chapters, store, context)
    plan(studio, project_id)
    return done


def reviewed_script(
    studio: Studio, script: Script, context: Context, chapters: Chapters = None
) -> Script:
    """`review_dialogue` for a script that is not stored."""
    answered: _Answered = {}
    _review(studio, script, chapters, answered.update, context)
    lines = (answered.get(at, line) for at, line in enumerate(script.lines))
    reviewed = [Chapter(one.title, list(islice(lines, len(one.lines)))) for one in script.chapters]
    return replace(script, chapters=reviewed)


def _review(
    studio: Studio,
    script: Script,
    chapters: Chapters,
    on_answer: Callable[[_Answered], None],
    context: Context,
) -> Reviewed:
    route = choose_route(studio, ConverseOptions(model=SERVER, speech=None), context)
    server, lines = route.chat_model, script.lines
    assert isinstance(server, ChatServer)
    starts = accumulate((len(chapter.lines) for chapter in script.chapters), initial=0)
    passages = [
        passage
        for index, (chapter, start) in enumerate(zip(script.chapters, starts, strict=False))
        if includes(chapters, index)
        for passage in _passages(chapter.lines, start)
    ]
    cast = [name for name in script.speakers if name != UNKNOWN.name]
    confirmed = changed = unanswered = useless = 0
    for number, passage in enumerate(passages):
        context.report(number / len(passages), "Asking the chat server who speaks")
        answers = _names(_ask(server, passage, cast, context), passage, cast)
        useless = 0 if answers else useless + 1
        if useless == min(_GIVE_UP_AFTER, len(passages)):
            raise ModelUnavailable(
                "The chat server's answers did not name the speakers. Choose a larger model in "
                "the setting STUDIO_CHAT_MODEL."
            )
        cast = list(dict.fromkeys([*cast, *answers.values()]))
        on_answer(
            {
                at: replace(lines[at], speaker=name, unsure=name != lines[at].speaker)
                for speech, name in answers.items()
                for at in passage.speeches[speech]
            }
        )
        same = sum(lines[passage.speeches[at][0]].speaker == name for at, name in answers.items())
        confirmed, changed = confirmed + same, changed + len(answers) - same
        unanswered += len(passage.speeches) - len(answers)
    if unanswered:
        message = f"The chat server gave no usable name for {unanswered:,} of the speeches."
        context.notify(Notice("speakers_unanswered", f"{message} They keep their speakers."))
    return Reviewed(confirmed, changed, unanswered)


def _passages(chapter: Sequence[Line], start: int) -> Iterator[_Passage]:
    """The passages that have a speech in doubt, each after some of the text before it."""
    lead_in, text, plain = "", "", ""
    speeches: list[list[int]] = []

    def passage() -> _Passage:
        guessed = frozenset(chapter[speech[0] - start].speaker for speech in speeches)
        return _Passage(lead_in + text, speeches, guessed)

    positions = count(start)
    for lines in paragraphs(chapter):
        numbers: dict[str, int] = {}
        last = ""
        for line, position in zip(lines, positions, strict=False):
            speaker, words = line.speaker, f"{strip_overrides(line.written)} "
            if line.unsure or speaker == UNKNOWN.name:
                if speaker not in numbers:
                    speeches.append([])
                    numbers[speaker] = len(speeches)
                speeches[numbers[speaker] - 1].append(position)
                text += "" if speaker == last else f"{{{numbers[speaker]}}} "
            text, plain, last = text + words, plain + words, speaker
        text, plain = f"{text}\n\n", f"{plain}\n\n"
        if len(text) > _PASSAGE:
            yield from [passage()] if speeches else []
            lead_in, text, plain, speeches = plain[-_LEAD_IN:], "", "", []
    if speeches:
        yield passage()


def _ask(server: ChatServer, passage: _Passage, cast: list[str], context: Context) -> str:
    listed = sorted(cast, key=lambda name: name not in passage.guessed and name not in passage.text)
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


def _store(studio: Studio, project_id: str, answers: list[tuple[Row, Line]]) -> None:
    """Lines that the user has changed meanwhile are left alone."""
    projects, speakers = studio.library.projects, []
    with projects.editing, projects.planning, projects.locked(project_id) as project:
        for row, line in answers:
            with suppress(NotFound):
                if projects.row(row.id).line == row.line:
                    projects.update_line(row.id, line)
                    speakers.append(line.speaker)
        voices = project.voices
        if set(speakers) - set(voices):
            speakers = list(dict.fromkeys([*filter(None, voices), *speakers]))
            voices = cast_voices(studio, voices, speakers, script=projects.script(project))
        projects.configure(replace(project, voices=voices, source=None))
        # With no plan key, the lines are planned again before anything uses their takes.
        projects.plan(project_id, "", [])
