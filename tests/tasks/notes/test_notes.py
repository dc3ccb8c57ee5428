import json
import re
import threading
from pathlib import Path

import pytest
from typer.testing import CliRunner

from studio.audio.encode import write_audio
from studio.cli.commands import build
from studio.context import Context
from studio.errors import BadInput, Cancelled, ModelUnavailable, NotFound
from studio.sdk import SpeechStudio
from studio.tasks.listen import editing
from studio.tasks.notes import prompts
from studio.tasks.notes.evidence import Evidence
from studio.tasks.notes.models import choose_writer, writer_name
from studio.tasks.notes.sources import notes_on
from studio.text.transcript import Segment, Transcript, export
from studio.text.transcript.notes import SourceLine, short_clock
from tests.engines.chat.server import answer, chat_server, event
from tests.listening import RATE, scene
from tests.meeting import NOTES, SAID, TRANSCRIPT, inventive, item

MARKDOWN = """# Launch.m4a

## Summary

- Posters cost \\<b\\>too\\</b\\> much.
  > 0:25, Mei: The printer wants four hundred pounds for the posters, which is over our budget.

## Decisions

- The launch moves to 9 May.
  > 0:10, Priya: Then we agree to move the launch to the ninth of May.

## Action items

- [ ] **Tom:** Fix the payment tests. (Friday)
  > 0:20, Tom: I will fix the payment tests by Friday.
- [ ] Write to customers.
  > 0:40, Mei: I'll write to the customers about the new date tomorrow.

*Written by your chat server. 4 items were left out for lack of a supporting line.*
"""


@pytest.fixture
def chat():
    with chat_server(inventive) as server:
        yield server


@pytest.fixture
def own(fresh_studio, chat):
    studio = fresh_studio(chat_url=chat.url)
    studio.library.transcripts.add("Launch.m4a", TRANSCRIPT, {}, transcript_id="launch-id")
    return studio


def notes(studio, name="launch", context=None, **options):
    return notes_on(studio, str(name), Path(name).absolute(), context or Context(), **options)


def test_invented_items_owners_and_dates_are_dropped(own):
    assert notes(own).markdown() == MARKDOWN
    found = notes(own, question=" Who fixes\nthe tests? ")
    assert (found.question, found.dropped) == ("Who fixes the tests?", 1)
    assert [(one.text, one.line, one.start_s) for one in found.items] == [("Tom does.", 5, 20)]


def test_notes_are_kept_go_stale_and_are_deleted_with_their_transcript(own, chat):
    library, first = own.library, notes(own)
    library.transcripts.rename("launch-id", "Café")
    assert notes(own, "CAFE").items == first.items and len(chat.requests) == 1
    editing.rename_speaker(own, "launch-id", "Tom", "Thomas")
    assert library.notes.get("launch-id").stale
    library.transcript_edits.step("launch-id", forward=False)
    assert not library.notes.get("launch-id").stale
    editing.reword(own, "launch-id", {4: "Sam will mend the payment tests."})
    assert "has changed since" in library.notes.get("launch-id").markdown()
    again = notes(own, "launch-id")
    assert "Tom: Sam will mend" in chat.requests[-1][2]["messages"][-1]["content"]
    assert (again.stale, again.dropped) == (False, 5)
    library.transcripts.delete("launch-id")
    assert b"Posters cost" not in library.store.path.read_bytes()


def test_a_correction_made_while_the_model_writes_makes_its_notes_stale(own, chat):
    def correcting(prompt):
        editing.reword(own, "launch-id", {3: "No."})
        return inventive(prompt)

    chat.script = correcting
    assert notes(own).stale


@pytest.mark.parametrize(
    "reply",
    [
        "I cannot do that.",
        '{"summary": ["They met."], "decisions": [], "actions": []}',
        json.dumps({"summary": [item("They met.", "We are meeting today.")]}),
        '{"summary": ' + "[" * 5000,
    ],
    ids=["prose", "no quotations", "invented", "nested"],
)
def test_a_useless_answer_is_an_error_and_keeps_the_earlier_notes(own, chat, reply):
    first, chat.script = notes(own), answer(reply)
    with pytest.raises(ModelUnavailable, match="wrote nothing that quotes the transcript"):
        notes(own, again=True)
    assert notes(own) == first


def test_a_question_may_have_no_answer(own, chat):
    chat.script = answer('{"answer": []}')
    assert "No answer was found" in notes(own, question="Who won?").markdown()


def test_a_cut_answer_keeps_its_whole_items_and_a_reasoning_model_gets_more_room(own, chat):
    whole = json.dumps(NOTES)
    replies = iter(["<think>Let me see", whole[: whole.index("Fix the payment")]])
    chat.script = lambda _: [next(replies), event(finish="length")]
    found = notes(own)
    assert ([one.line for one in found.items], found.gaps) == ([6, 3], ((1, 10),))
    assert [body["max_tokens"] for _, _, body in chat.requests] == [1500, 8000]


def test_stopping_stores_nothing(own, chat):
    context, stopped = Context(), threading.Event()

    def stopping(prompt):
        context.cancel()
        return [stopped, *inventive(prompt)]

    chat.script = stopping
    with pytest.raises(Cancelled):
        notes(own, context=context)
    stopped.set()
    assert own.library.notes.all("launch-id") == []


def test_a_long_meeting_goes_in_parts(own, chat):
    lines = [Segment(f" We agreed to ship crate {n} by train.", n, n + 1) for n in range(2000)]
    own.library.transcripts.add("Long", Transcript(tuple(lines)), {})

    def noting(prompt):
        said = re.findall(r"We agreed to ship crate \d+ by train", prompt)
        points = [item(f"Ship {quote[18:]}.", quote) for quote in said]
        if "<transcript>" not in prompt:
            return answer(json.dumps({"summary": points[::8]}))
        if "crate 1000 " in prompt:
            return answer("Sorry.")
        return answer(json.dumps({"summary": points[20:23], "decisions": points}))

    chat.script = noting
    found = notes(own, "Long")
    ((first, last),) = found.gaps
    decided = [one.line for one in found.items if one.kind == "decision"]
    assert decided == sorted(set(decided)) and first < 1001 < last
    assert set(range(1, 2001)) - set(decided) <= set(range(first, last + 1))
    assert 1 < sum(one.kind == "summary" for one in found.items) <= prompts.SUMMARY_POINTS
    assert all(f"crate {one.line - 1} " in one.text for one in found.items)
    sizes = [len(body["messages"][-1]["content"].encode()) for _, _, body in chat.requests]
    assert len(sizes) > 10 and max(sizes) < prompts.PART_BYTES + 1000


def test_one_endless_line_is_split_and_chinese_is_quoted():
    lines = [SourceLine(0, "王伟", "今天天气很好" * 2000), SourceLine(9, "", "我们决定下周发布。")]
    parts = prompts.split(rows := prompts.rows_of(lines))
    assert max(len(part.text.encode()) for part in parts) <= prompts.PART_BYTES
    assert "".join(part.text for part in parts).count("好") >= 2000
    claims = [
        prompts.Claim("decision", "下周发布", quote) for quote in ("决定下周发布", "我们决定")
    ]
    kept, short = (Evidence(rows).supported(claim, [parts[-1].rows]) for claim in claims)
    assert (kept.line, kept.quote, short) == (2, "我们决定下周发布。", None)


def test_a_file_that_is_all_one_line_is_cited_by_the_sentence(own, chat, tmp_path):
    said = [f"I will ship crate {n} by train." for n in range(500)]
    (path := tmp_path / "call.txt").write_text(" ".join(said))

    def noting(prompt):
        quotes = re.findall(r"I will ship crate \d+", prompt)
        return answer(json.dumps({"actions": [item(one[7:], one, owner="I") for one in quotes]}))

    chat.script = noting
    assert [(one.quote, one.owner) for one in notes(own, path).items] == [(x, "") for x in said]


@pytest.mark.parametrize("format", ["txt", "srt", "vtt", "json", "docx"])
def test_each_exported_format_can_be_read_back(own, tmp_path, format):
    (path := tmp_path / f"call.{format}").write_bytes(export.content(TRANSCRIPT, format, "Call"))
    action = notes(own, path).items[2]
    assert (action.quote, action.speaker, action.owner) == (SAID[4][1], "Tom", "Tom")
    assert action.start_s == (None if format in ("txt", "docx") else 20)


def test_a_recording_is_transcribed_first(studio, chat, tmp_path, monkeypatch):
    monkeypatch.setattr(studio.settings, "chat_url", chat.url)
    sound = scene(studio, 1, "The morning train was late.")
    write_audio(path := tmp_path / "call.wav", [sound], "wav", RATE)
    chat.script = answer(json.dumps({"summary": [item("A late train.", "train was late")]}))
    (point,) = notes(studio, path).items
    assert point.line == 1 and 0 <= point.start_s < 2


def test_bad_input_is_named(own, chat, tmp_path):
    own.library.transcripts.add("Launch.wav", Transcript(()), {})
    (path := tmp_path / "other.json").write_text('{"segments": [{"text": 1}]}')
    for name, options, error, message in [
        ("x" * 300, {}, NotFound, "no file or stored transcript"),
        ("launch", {}, BadInput, "2 transcripts are called 'launch'.*launch-id"),
        ("Launch.wav", {}, BadInput, "has no words"),
        ("launch-id", {"question": "?"}, BadInput, "question has no words"),
        (path, {}, BadInput, "other.json is not a transcript"),
    ]:
        with pytest.raises(error, match=message):
            notes(own, name, **options)
    assert chat.requests == []


def test_small_models_are_not_offered(fresh_studio, tmp_path, monkeypatch):
    studio = fresh_studio(weights_dir=tmp_path)
    here = [studio.models.card(model) for model in ("qwen3-0.6b", "smollm2-360m")]
    monkeypatch.setattr(studio.models, "ready", lambda job: here if job == "chat" else [])
    assert writer_name(studio) == ""
    with pytest.raises(ModelUnavailable, match="need a chat server or a large chat model"):
        choose_writer(studio, "auto", Context())
    with pytest.raises(BadInput, match=r"SmolLM2 360M cannot write notes.*qwen3-1\.7b"):
        choose_writer(studio, "smollm2-360m", Context())
    here.append(studio.models.card("qwen3-1.7b"))
    assert writer_name(studio) == "Qwen3 1.7B"


def test_times_are_short():
    assert list(map(short_clock, (0, 59.6, 754, 3607, 36000))) == [
        *("0:00", "1:00", "12:34", "1:00:07", "10:00:00")
    ]


def test_the_command_and_the_sdk(own, chat, tmp_path, monkeypatch):
    monkeypatch.setenv("STUDIO_HOME", str(own.settings.home))
    monkeypatch.setenv("STUDIO_CHAT_URL", chat.url)

    def run(*arguments):
        return CliRunner().invoke(build("notes"), ["notes", *map(str, arguments)])

    assert run("Launch.m4a").stdout == MARKDOWN
    run("launch-id", "--ask", "Who?", "-o", path := tmp_path / "answer.json")
    assert json.loads(path.read_text("utf-8"))["items"][0]["speaker"] == "Tom"
    assert "would overwrite answer.json" in str(run(path, "-o", path).exception)
    with SpeechStudio(own.settings.home) as studio:
        assert studio.notes("launch").markdown() == MARKDOWN
